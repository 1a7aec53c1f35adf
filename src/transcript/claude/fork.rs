//! Asks a copy of a conversation that is never stored, or its transcript where a copy could run something.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde_json::Value;

use super::cli::Cli;
use super::endpoint;
use super::home::off_the_runtime;
use super::launch::Launch;
use super::parent::Parent;
use crate::side::boundary::{self, Message, Role};
use crate::side::{ActivityKind, Effort, Error, MainTask, Question, Reporter, Result, Transcript, TranscriptError};

const NO_TOOLS: &str = "No tool can run in this side chat. Answer from what you already know.";

pub(crate) async fn ask(id: &str, effort: Option<Effort>, question: &Question, reporter: &mut Reporter) -> Result<()> {
    let id = id.to_owned();
    let parent = off_the_runtime(move || Parent::find(&id)).await?;
    let asked = Launch::asked(effort, question, reporter);
    let (file, cwd, model) = (parent.file.path.clone(), parent.cwd.clone(), parent.progress.model.clone());
    let setting_sources = parent.setting_sources();
    let fresh = Launch {
        folder: cwd.is_dir().then_some(&cwd),
        setting_sources: Some(&setting_sources),
        model: asked.model.or(model.as_deref()),
        effort: effort.or_else(|| parent.progress.effort.as_deref().and_then(Effort::parse)),
        ..asked
    };

    let mut cli = Cli::start(&Launch { fork: Some(&file), ..fresh })?;
    // While the CLI starts.
    let (main_task, parent) = off_the_runtime(move || Ok((parent.main_task_in_full(), parent))).await?;
    let mut settings = cli.settings().await?;
    let messages;
    let transcript;
    if let Some(doubt) = doubt(&settings) {
        cli.dismiss().await;
        let file = file.clone();
        transcript = off_the_runtime(move || read(&file)).await?;
        cli = Cli::start(&fresh)?;
        settings = cli.settings().await?;
        let notice = format!("The answer comes from the conversation's transcript and not from a fork: {doubt}.");
        reporter.activity(ActivityKind::Notice, notice);
        messages = transcript.messages(Some(&main_task), question, reporter);
    } else {
        messages = after_history(&main_task, question);
    }
    if let Err(refusal) = endpoint::check(&parent, &settings, question.base_url.is_some()) {
        cli.dismiss().await;
        return Err(refusal);
    }
    cli.ask(&messages, reporter).await
}

/// Why a fork with these `settings` might run a tool. An organisation's policy beats every flag.
fn doubt(settings: &Value) -> Option<&'static str> {
    let effective = &settings["effective"];
    let asks = effective["permissions"]["ask"].as_array().is_some_and(|rules| rules.contains(&"*".into()));
    let policies = settings["sources"].as_array().into_iter().flatten();
    let mut policies = policies.filter(|source| source["source"] == "policySettings").map(|source| &source["settings"]);
    let has_hooks = |policy: &Value| {
        ["hooks", "enabledPlugins"].iter().any(|key| policy[key].as_object().is_some_and(|table| !table.is_empty()))
    };
    if !asks || effective["disableAllHooks"] != true {
        Some("this Claude Code does not confirm that tools and hooks are off")
    } else if effective["allowManagedPermissionRulesOnly"] == true {
        Some("only managed settings decide which tools may run")
    } else if policies.any(has_hooks) {
        Some("managed settings have hooks or plugins, which could allow a tool")
    } else {
        None
    }
}

fn after_history<'a>(main_task: &MainTask, question: &'a Question) -> Vec<Message<'a>> {
    let mut messages = boundary::preamble(question, Some(main_task));
    messages.extend([Message::new(Role::User, NO_TOOLS), boundary::question(question)]);
    messages
}

fn read(path: &Path) -> Result<Transcript> {
    let read = || Transcript::read(BufReader::new(File::open(path)?));
    read().map_err(|error| match error {
        TranscriptError::TooLarge(error) => error,
        error => Error::unavailable(format!("Cannot read {}: {error}", path.display())),
    })
}
