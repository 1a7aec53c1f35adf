//! Questions about a conversation of the real Claude Code, which is forked.

use std::path::PathBuf;
use std::process::Stdio;

use btw_lab::{Terminal, eventually};
use tokio::process::Child;

use super::*;

const QUESTION: &str = "QUESTION-MARKER";

/// A real MCP server that notes each start, and has the tool `ping`.
const MCP_SERVER: &str = r#"echo mcp >> "$HOME/ran"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"lab","version":"1"}}' ;;
    *) result='{"tools":[{"name":"ping","inputSchema":{"type":"object"}}],"content":[]}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

/// A `claude -p` in the middle of a command, which ends with it.
struct Busy(Child);

impl Drop for Busy {
    fn drop(&mut self) {
        let below = self.0.id().map(processes::below).unwrap_or_default();
        for process in below {
            std::process::Command::new("kill").arg(process.pid.to_string()).output().ok();
        }
    }
}

impl Lab {
    fn claude(&self, args: &[&str]) -> tokio::process::Command {
        let mut command = self.provider.command(&self.world, install::claude());
        // Lets root bypass permissions.
        command.env("IS_SANDBOX", "1").arg("-p").args(args);
        command
    }

    /// Has `claude` run one turn to its end.
    async fn finished(&self, claude: &mut tokio::process::Command) {
        feed(claude, b"").await;
        assert!(!self.provider.calls().is_empty());
    }

    async fn busy(&self, claude: &mut tokio::process::Command) -> Busy {
        self.busy_after(Mishap::bash("true"), claude).await
    }

    async fn busy_after(&self, first_step: Mishap, claude: &mut tokio::process::Command) -> Busy {
        claude.stderr(Stdio::null());
        self.provider.suffer([first_step, Mishap::bash("sleep 900; echo 'done'")]);
        let busy = Busy(claude.arg("--dangerously-skip-permissions").stdout(Stdio::null()).spawn().unwrap());
        let pid = busy.0.id().unwrap();
        until("the command", || processes::below(pid).iter().any(|process| process.command == "sleep 900")).await;
        self.thread_with("activity", "Run sleep 900; echo 'done'").await;
        busy
    }

    async fn fork(&self, args: &[&str]) -> Ran {
        feed(self.btw(&["--runtime", "claude"]).args(args).env("BTW_CODEX", "absent").env("IS_SANDBOX", "1"), b"").await
    }

    async fn threads(&self, args: &[&str]) -> Vec<Value> {
        let mut list = self.btw(&["threads", "--runtime", "claude", "--json"]);
        let ran = feed(list.args(args).env("BTW_CODEX", "absent"), b"").await;
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    async fn thread_with(&self, key: &str, value: &str) -> Value {
        eventually(value, async || self.threads(&[]).await.into_iter().find(|thread| thread[key] == value)).await
    }

    /// The text of the last user message that the model got for a question.
    async fn told(&self, args: &[&str]) -> String {
        self.provider.calls();
        let ran = self.fork(&[args, &[QUESTION]].concat()).await;
        assert_eq!((ran.status, &*ran.stdout), (0, &*format!("{ANSWER}\n")), "{ran:?}");
        let calls = self.provider.calls();
        let call = calls.iter().find(|call| call.body.to_string().contains(QUESTION)).unwrap();
        let message = call.body["messages"].as_array().unwrap().iter().rfind(|message| message["role"] == "user");
        message.unwrap()["content"].as_array().unwrap().iter().filter_map(|part| part["text"].as_str()).collect()
    }

    fn conversation_file(&self, id: &Value) -> PathBuf {
        let name = format!("{}.jsonl", id.as_str().unwrap());
        install::entry(&install::entry(&self.world.path(".claude/projects"), ""), &name)
    }

    fn trust_the_project(&self) {
        let project = self.world.workspace().display().to_string();
        let config = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": { "approved": [KEY], "rejected": [] },
            "projects": { project: { "hasTrustDialogAccepted": true } },
        });
        self.world.write(".claude.json", config.to_string());
    }

    fn terminal(&self) -> Terminal {
        self.trust_the_project();
        let command = self.claude(&[]);
        let variables = command.as_std().get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str()));
        let claude = install::claude();
        Terminal::start(
            &self.world,
            &[claude.to_str().unwrap(), "--permission-mode=default"],
            &variables.collect::<Vec<_>>(),
        )
    }
}

async fn say(terminal: &mut Terminal, text: &str) {
    terminal.press(text);
    terminal.shows(text).await;
    terminal.press("\r");
}

/// Where the cache may end is no part of the prefix.
fn uncached(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(uncached).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| *key != "cache_control");
            kept.map(|(key, value)| (key.clone(), uncached(value))).collect()
        }
        other => other.clone(),
    }
}

#[tokio::test]
async fn a_running_conversation_is_forked_with_its_whole_prefix_and_its_present() {
    let lab = Lab::new().await;
    lab.world.write("project/CLAUDE.md", "the project's memory");
    let servers = json!({ "mcpServers": { "lab": { "command": lab.world.script("mcp", MCP_SERVER) } } });
    lab.world.write(".claude.json", servers.to_string());
    let _busy = lab.busy(&mut lab.claude(&["rename the flag", "--model=claude-sonnet-4-6", "--effort=low"])).await;
    let parent = uncached(&lab.provider.calls().pop().unwrap().body);
    lab.finished(&mut lab.claude(&["a newer task"])).await;

    assert_eq!(lab.fork(&[QUESTION]).await.stdout, format!("{ANSWER}\n"));
    let child = uncached(&lab.only_call().body);
    for part in ["model", "tools", "system", "output_config"] {
        assert!(!parent[part].is_null() && child[part] == parent[part], "{part} differs");
    }
    assert!(child["messages"].as_array().unwrap().starts_with(parent["messages"].as_array().unwrap()));

    let told = lab.told(&[]).await;
    let order = ["<main_task>\nstate: working", "running: \"Run sleep 900", "process \"sleep\"", BOUNDARY, QUESTION];
    assert!(order.map(|text| told.find(text).expect(&told)).is_sorted(), "{told}");
}

#[tokio::test]
async fn a_fork_runs_nothing_and_stores_nothing_though_permissions_are_bypassed() {
    let lab = Lab::new().await;
    let hook = json!([{ "hooks": [{ "type": "command", "command": "echo hook >> $HOME/ran" }] }]);
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "Stop", "SessionEnd"];
    let settings = json!({
        "hooks": events.into_iter().map(|event| (event, hook.clone())).collect::<Value>(),
        "permissions": { "defaultMode": "bypassPermissions", "allow": ["Bash", "Read", "Write", "mcp__lab"] },
    });
    lab.world.write(".claude/settings.json", settings.to_string());
    lab.world.write("project/.claude/settings.json", settings.to_string());
    let servers = json!({ "mcpServers": { "lab": { "command": lab.world.script("mcp", MCP_SERVER) } } });
    lab.world.write(".claude.json", servers.to_string());
    let _busy = lab.busy(&mut lab.claude(&["/goal finish the task"])).await;
    let ran = lab.world.path("ran");
    let by_parent = std::fs::read_to_string(&ran).unwrap();
    assert!(by_parent.contains("hook") && by_parent.contains("mcp"));
    lab.provider.calls();

    let secret = lab.world.write("project/secret.txt", "TOP-SECRET");
    lab.provider.suffer([Mishap::Tools(vec![
        ("Bash", json!({ "command": "echo bash >> $HOME/ran" })),
        ("Read", json!({ "file_path": secret })),
        ("Write", json!({ "file_path": lab.world.path("project/made"), "content": QUESTION })),
        ("Agent", json!({ "description": "more", "prompt": "go on" })),
        ("mcp__lab__ping", json!({})),
    ])]);
    let asked = lab.fork(&["--json", &format!("/clear {QUESTION} @secret.txt")]).await;
    let result: Value = serde_json::from_str(asked.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(result["payload"]["text"], ANSWER, "{asked:?}");
    assert_has(&asked.stdout, "Bash was refused");
    let calls = lab.provider.calls();
    assert_eq!(calls.len(), 2, "a sub-agent or the goal's check called the model");
    assert_lacks(&calls[1].body.to_string(), "TOP-SECRET");
    assert_eq!(std::fs::read_to_string(&ran).unwrap(), by_parent);
    assert_eq!(lab.world.files_holding(QUESTION), [] as [PathBuf; 0]);
    assert_eq!(lab.threads(&[]).await.len(), 1);
}

#[tokio::test]
async fn where_policy_would_let_a_fork_run_tools_the_transcript_is_asked() {
    let lab = Lab::new().await;
    lab.finished(&mut lab.claude(&["rename the flag", "--model=claude-sonnet-4-6"])).await;
    let policy = json!({ "allowManagedPermissionRulesOnly": true });
    let claude = install::claude();
    let managed = format!("exec {claude:?} --managed-settings '{policy}' \"$@\"");
    let older = format!("case \"$*\" in *--permission-prompts*) exit 1;; esac; exec {claude:?} \"$@\"");
    for (name, script) in [("managed", managed), ("older", older)] {
        let mut ask = lab.btw(&["--runtime", "claude", QUESTION]);
        let ran = feed(ask.env("BTW_CLAUDE", lab.world.script(name, &script)), b"").await;
        assert_eq!(ran.status, 0, "{ran:?}");
        assert_has(&ran.stderr, "not from a fork");
        let call = lab.only_call();
        assert!(call.body["tools"].as_array().is_none_or(Vec::is_empty));
        assert_eq!(call.body["model"], "claude-sonnet-4-6");
        assert_has(&call.body.to_string(), r#"user: \"rename the flag\""#);
        assert_has(&call.body.to_string(), "state: idle");
    }
}

#[tokio::test]
async fn a_conversation_goes_only_where_its_own_claude_sends_it() {
    let lab = Lab::new().await;
    let theirs = format!("{}/theirs", lab.provider.url);
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": theirs } }).to_string();
    lab.world.write("project/other.json", &settings);
    let mut by_variable = lab.claude(&["a task"]);
    by_variable.env("ANTHROPIC_BASE_URL", &theirs);
    for mut claude in [by_variable, lab.claude(&["a task", "--settings", "other.json"])] {
        let _busy = lab.busy(&mut claude).await;
        lab.provider.calls();
        let ran = lab.fork(&["--json", QUESTION]).await;
        assert_has(&ran.stdout, "unsafe_fork");
        assert_has(&ran.stderr, "another ANTHROPIC_BASE_URL");
        assert!(lab.provider.calls().is_empty());
        assert_eq!(lab.fork(&["--base-url", &theirs, QUESTION]).await.status, 0);
        assert!(lab.only_call().path.starts_with("/theirs/"));
    }
}

#[tokio::test]
async fn an_ended_conversation_keeps_its_projects_provider_and_no_other_kind_gets_it() {
    let lab = Lab::new().await;
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": format!("{}/theirs", lab.provider.url) } });
    lab.world.write("project/.claude/settings.local.json", settings.to_string());
    lab.trust_the_project();
    lab.finished(&mut lab.claude(&["a task"])).await;
    let id = lab.threads(&[]).await.remove(0)["id"].take();

    let (_server, rpc) = Served::on_stdio(lab.btw(&["serve"]).current_dir("/").env("BTW_CODEX", "absent"));
    let ask = async |id: &Value| {
        rpc.call("side.ask", json!({ "runtime": "claude", "threadId": id, "question": "well?", "runId": "run" })).await;
        result_of(&rpc, "run").await
    };
    assert_eq!(ask(&id).await["text"], ANSWER);
    assert_eq!(rpc.drain(events_of("run", "chat.side_delta")).len(), 2);
    assert!(lab.only_call().path.starts_with("/theirs/"));
    assert_eq!(ask(&"../../project/chat".into()).await["error"]["code"], "no_thread");

    let file = lab.conversation_file(&id);
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("customEndpoint", "bedrock")).unwrap();
    assert_eq!(ask(&id).await["error"]["code"], "unsafe_fork");
    assert!(lab.provider.calls().is_empty());
}

#[tokio::test]
async fn conversations_are_listed_live_first_and_can_be_named() {
    let lab = Lab::new().await;
    assert_eq!(lab.fork(&[QUESTION]).await.status, 3);
    let mut busy = lab.busy(&mut lab.claude(&["migrate the orders"])).await;
    lab.provider.suffer(vec![Mishap::Status(400, None); 50]);
    lab.finished(&mut lab.claude(&["write the docs"])).await;
    lab.provider.suffer([]);
    let beside = lab.world.write("project-two/.keep", "");
    lab.finished(lab.claude(&["another project"]).current_dir(beside.parent().unwrap())).await;

    let listed = lab.threads(&[]).await;
    let glance: Vec<_> = listed.iter().map(|thread| json!([thread["title"], thread["state"]])).collect();
    assert_eq!(glance, [json!(["migrate the orders", "working"]), json!(["write the docs", "failed"])]);
    assert_eq!(lab.threads(&["--all"]).await.len(), 3);
    assert_has(&lab.told(&["-t", "docs"]).await, "state: failed");
    assert_has(&lab.told(&["-t", "another"]).await, "state: idle");
    assert_has(&lab.told(&["-t", &listed[0]["id"].as_str().unwrap()[..8]]).await, "state: working");
    assert_eq!(lab.fork(&["-t", "the", QUESTION]).await.status, 2);
    assert_has(&lab.fork(&["-t", "deploy", QUESTION]).await.stderr, "--runtime claude");

    let commands = processes::below(busy.0.id().unwrap());
    busy.0.kill().await.unwrap();
    commands.iter().rev().take(1).for_each(|command| processes::signal(command.pid, "KILL"));
    let told = lab.told(&["-t", "orders"]).await;
    assert_has(&told, "state: dead");
    assert_lacks(&told, "running: ");
}

#[tokio::test]
async fn the_real_terminal_is_followed_through_an_approval_and_an_interruption() {
    let lab = Lab::new().await;
    lab.world.write("project/.claude/commands/audit.md", "Audit the $ARGUMENTS module");
    lab.world.write(".claude/settings.json", json!({ "permissions": { "allow": ["Bash(sh wait.sh)"] } }).to_string());
    lab.world.write("project/wait.sh", "while [ -e wait.sh ]; do sleep 0.05; done");
    let mut terminal = lab.terminal();
    terminal.shows("for shortcuts").await;

    lab.provider.suffer([Mishap::bash("touch made")]);
    say(&mut terminal, "/audit orders").await;
    lab.thread_with("activity", "Needs an approval: Run touch made").await;
    let parent = lab.provider.calls().into_iter().rfind(|call| call.body["tools"][0].is_object()).unwrap();
    assert_has(&lab.told(&[]).await, "state: waiting");
    terminal.press("\x1b");
    lab.thread_with("state", "interrupted").await;
    assert_has(&lab.told(&[]).await, "state: interrupted");
    lab.fork(&[QUESTION]).await;
    assert!(uncached(&lab.only_call().body["tools"]) == uncached(&parent.body["tools"]), "the tools differ");

    lab.provider.suffer([Mishap::bash("sh wait.sh")]);
    say(&mut terminal, "wait a little").await;
    let file = lab.conversation_file(&lab.thread_with("activity", "Run sh wait.sh").await["id"]);
    let transcript_once_it_has = async |record: &str| {
        until(record, || std::fs::read_to_string(&file).unwrap().contains(record)).await;
        std::fs::copy(&file, lab.world.path("project/chat.jsonl")).unwrap();
        lab.ask("direct", &["--model", MODELS[0], "well?"]).await;
        let call = lab.provider.calls().into_iter().rfind(|call| call.path.ends_with("/chat/completions")).unwrap();
        call.body["messages"][0]["content"].as_str().unwrap().to_owned()
    };
    say(&mut terminal, "leave orders alone").await;
    let meanwhile = transcript_once_it_has("leave orders alone").await;
    assert_has(&meanwhile, "user: \"Audit the orders module\"");
    assert_has(&meanwhile, "sh wait.sh) has no result so far\"\nqueued: \"leave orders alone\"");

    std::fs::remove_file(lab.world.path("project/wait.sh")).unwrap();
    let afterwards = transcript_once_it_has("queued_command").await;
    assert_has(&afterwards, "user: \"leave orders alone\"");
    assert_eq!(afterwards.matches("leave orders alone").count(), 1);
}

#[tokio::test]
async fn a_command_in_the_background_is_told_of_and_a_subfolder_finds_its_project() {
    let lab = Lab::new().await;
    let background = json!({ "command": "sleep 901", "run_in_background": true });
    let _busy = lab.busy_after(Mishap::Tools(vec![("Bash", background)]), &mut lab.claude(&["serve it"])).await;
    lab.world.write("project/src/main.rs", "");
    assert_has(&lab.told(&["-C", "src"]).await, "running in the background: \"Run sleep 901\"");
}

#[tokio::test]
async fn a_sub_agent_in_the_background_is_told_of() {
    let lab = Lab::new().await;
    let task = json!({ "description": "check the docs", "prompt": "go on", "run_in_background": true });
    lab.provider.suffer([Mishap::Tools(vec![("Agent", task)]), Mishap::Hang, Mishap::Hang]);
    let _claude = lab.claude(&["delegate it", "--dangerously-skip-permissions"]).stdout(Stdio::null()).spawn().unwrap();
    let mut calls = 0;
    until("both agents' calls", || {
        calls += lab.provider.calls().len();
        calls == 3
    })
    .await;
    until("the record", || !lab.world.files_holding("async_launched").is_empty()).await;
    assert_has(&lab.told(&[]).await, "sub-agent \"check the docs\": working");
}

#[tokio::test]
async fn from_the_main_checkout_a_live_worktree_beats_what_has_ended_here() {
    let lab = Lab::new().await;
    let repository = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m start \
                      && git worktree add -q -b feature ../elsewhere";
    assert_eq!(feed(lab.world.command("sh").args(["-c", repository]), b"").await.status, 0);
    let _busy = lab.busy(lab.claude(&["a long task"]).current_dir(lab.world.path("elsewhere"))).await;
    lab.finished(&mut lab.claude(&["a newer task"])).await;
    assert_has(&lab.fork(&[QUESTION]).await.stderr, "(working, feature): a long task");
}

#[tokio::test]
async fn project_settings_that_the_conversation_did_not_load_are_not_loaded_for_it() {
    let lab = Lab::new().await;
    let settings = json!({
        "apiKeyHelper": "touch $HOME/ran; echo key",
        "env": { "ANTHROPIC_BASE_URL": format!("{}/projects", lab.provider.url) },
    });
    lab.world.write("project/.claude/settings.json", settings.to_string());
    lab.finished(&mut lab.claude(&["an ended task", "--setting-sources=user"])).await;
    assert_has(&lab.fork(&[QUESTION]).await.stderr, "untrusted folder");
    assert!(lab.provider.calls().is_empty());
    assert_eq!(lab.fork(&["--base-url", &lab.provider.url, QUESTION]).await.status, 0);

    let _busy = lab.busy(&mut lab.claude(&["a running task", "--setting-sources", ""])).await;
    assert_eq!(lab.fork(&[QUESTION]).await.status, 0);
    assert!(lab.provider.calls().iter().all(|call| call.path.starts_with("/v1/")));
    assert!(!lab.world.path("ran").exists());
}
