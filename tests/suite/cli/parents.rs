//! The child is exact or narrower, however people start its parent.

use btw_lab::{Gate, Model, NEW, Reply, World};

use super::{Ran, run};
use crate::support::*;

/// Runs `btw ARGS CUE`, which must answer.
async fn answered(world: &World, args: &[&str], cue: &str) -> Ran {
    let ran = run(world, &[args, &[cue]].concat()).await;
    assert_eq!(ran.status, 0, "{ran:?}");
    ran
}

/// Writes the profile `work`: `toml`, a guard against `touch`, and a policy that hides the variable BTW_CODEX.
async fn write_profile(world: &World, toml: &str) {
    let path = world.codex_home().join("work.config.toml");
    let script = "if grep -q touch; then echo Guarded >&2; exit 2; fi";
    let guard = trusted_hook(world, path.to_str().unwrap(), "PreToolUse", script).await;
    std::fs::write(path, format!("{toml}\nshell_environment_policy.exclude = [\"BTW_CODEX\"]\n{guard}")).unwrap();
}

/// Has a child, which `model` drives, run into the profile's guard and its policy.
async fn profile_holds(world: &World, model: &Model, args: &[&str], cue: &str) {
    model.script(cue, [world.run("touch made"), world.run("echo seen:$HOME:$BTW_CODEX:"), Reply::text("Tried")]);
    answered(world, args, cue).await;
    let side = model.request(cue).await;
    assert!(side.holds("Guarded") && !world.workspace().join("made").exists(), "{:?}", side.texts());
    assert_has(&side.tool_output(), &format!("seen:{}::", world.path("").display()));
}

async fn a_profiles_endpoint_guard_and_environment_hold(world: World) {
    let (work, finish) = (Model::start().await, Gate::default());
    let provider = format!(
        "model_providers.scripted = {{ name = \"work\", base_url = \"{}\", experimental_bearer_token = \"sk-work-secret\" }}",
        work.url
    );
    write_profile(&world, &provider).await;
    work.script("long job", [Reply::new().wait(&finish).say("Done")]);
    let mut exec = world.exec(&["-s", "workspace-write", "-pwork", "long job"]);
    work.request("long job").await;

    profile_holds(&world, &work, &[], "while it runs").await;
    assert_eq!(work.request("while it runs").await.headers["authorization"], "Bearer sk-work-secret");
    let doctor = run(&world, &["doctor"]).await.stdout;
    assert_has(&doctor, &format!("process {}, Codex's command line, profile work", exec.id().unwrap()));
    assert_has(&doctor, "would be exact");
    assert_has(&run(&world, &["--no-profile", "really?"]).await.stderr, "running with the profile work");

    finish.open();
    exec.wait().await.unwrap();
    let unsure = run(&world, &["where to?"]).await;
    assert_eq!(unsure.status, 1);
    assert_has(&unsure.stderr, "--no-profile or --profile work");
    assert_has(&run(&world, &["--profile", "wrok", "where to?"]).await.stderr, "wrok.config.toml cannot be read");
    profile_holds(&world, &work, &["--profile", "work"], "after it ended").await;
    assert!(world.model.requests("").is_empty() && work.requests("where to?").is_empty());
    assert_eq!(world.files_holding("sk-work-secret"), [world.codex_home().join("work.config.toml")]);
}

async fn a_profile_that_may_have_applied_holds_too(world: World) {
    write_profile(&world, "").await;
    world.model.script("short job", [world.run("true"), Reply::text("Done")]);
    world.exec(&["-s", "workspace-write", "--profile=work", "short job"]).wait().await.unwrap();
    profile_holds(&world, &world.model, &[], "afterwards").await;
}

async fn a_provider_of_a_profiles_own_tells_the_profile(world: World) {
    let work = Model::start().await;
    write_profile(
        &world,
        &format!("model_provider = \"own\"\nmodel_providers.own = {{ name = \"own\", base_url = \"{}\" }}", work.url),
    )
    .await;
    world.exec(&["-p", "work", "short job"]).wait().await.unwrap();
    answered(&world, &[], "afterwards").await;
    assert!(work.request("afterwards").await.holds("short job") && world.model.requests("").is_empty());
}

async fn tools_that_options_took_away_stay_away(world: World) {
    let finish = Gate::default();
    world.model.script("long job", [Reply::new().wait(&finish).say("Done")]);
    let mut exec = world.command(world.codex());
    exec.args(["-c", "web_search=disabled", "exec", "--skip-git-repo-check", "--disable", "shell_tool", "long job"]);
    let mut exec = exec.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
    world.model.request("long job").await;
    let offered = async |args: &[&str], cue| {
        let ran = answered(&world, args, cue).await;
        let side = world.model.request(cue).await;
        (
            ["exec_command", "web_search", "view_image"].map(|tool| side.offers(tool)),
            ran.stderr.contains("Answering without"),
        )
    };
    assert_eq!(offered(&[], "while it runs").await, ([false, false, true], false));

    finish.open();
    exec.wait().await.unwrap();
    let is_declared = world.has_default_model && world.version == NEW;
    assert_eq!(offered(&[], "after it ended").await.0, [false, false, is_declared]);
    let named = ["-c", "web_search=disabled", "-c", "features.shell_tool=false"];
    assert_eq!(offered(&named, "with its options").await, ([false, false, true], false));
}

async fn an_ordinary_running_thread_loses_no_tool_and_none_of_its_prefix(world: World) {
    // Codex 0.154 drops its goal tools from any ephemeral thread.
    let goals = if world.version == NEW { "" } else { "features.goals = false" };
    let notify = format!("notify = [{:?}]", world.script("notify", "echo \"$1\" >> \"$HOME/notified\""));
    world.write(".codex/work.config.toml", "model_reasoning_effort = \"high\"\nweb_search = \"live\"");
    let mut cases = vec![
        ("exec", vec![], ""),
        ("tui", vec!["-p", "work"], ""),
        ("tui", vec!["-c", "web_search=disabled"], ""),
        ("tui", vec![], ""),
    ];
    if world.version == NEW {
        cases.extend([("tui", vec!["--no-daemon"], ""), ("tui", vec![], &*notify)]);
    }
    for (index, (client, options, config)) in cases.into_iter().enumerate() {
        world.configure(&format!("{goals}\n{config}\n{}", world.tui_config()));
        let job = format!("long job {index}");
        world.model.script(&job, [Reply::new().hang()]);
        let args = [&options[..], &[&job]].concat();
        let _parent = if client == "exec" { (Some(world.exec(&args)), None) } else { (None, Some(world.tui(&args))) };
        let main = world.model.request(&job).await;
        for (flag, cue) in [("--timeout=1m", format!("plain {index}?")), ("--read-only", format!("narrower {index}?"))]
        {
            let ran = answered(&world, &["-t", &main.thread(), flag], &cue).await;
            let side = world.model.request(&cue).await;
            assert_eq!((side.shared_prefix(&main), &*ran.stderr), (1.0, ""), "{client} {options:?} {config} {flag}");
            assert!(side.offers("exec_command") && !side.holds("no longer available"), "{client} {options:?} {flag}");
            assert_has(&side.main_task(), "state: working");
        }
    }
    assert!(!std::fs::read_to_string(world.path("notified")).unwrap_or_default().contains('?'));
}

on_codex!(both_with_each_model:
    a_profiles_endpoint_guard_and_environment_hold,
    tools_that_options_took_away_stay_away,
    an_ordinary_running_thread_loses_no_tool_and_none_of_its_prefix,
);
on_codex!(both: a_profile_that_may_have_applied_holds_too, a_provider_of_a_profiles_own_tells_the_profile);
