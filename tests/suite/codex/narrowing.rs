//! Where something about the parent cannot be known, the child is narrower, and it still answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use btw::{Btw, ChildSpec, Connect, ErrorCode, Image, Options, Profile, Question};
use btw_lab::{Host, NEW, OLD, Reply, World, install};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::rights::{PERMISSIVE, abilities, answers_without_tools};
use crate::support::*;

async fn a_third_partys_thread_keeps_only_proven_tools_unless_the_caller_vouches(world: World) {
    world.configure("features.goals = false");
    let host = Host::third_party(&world, false).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let told = ask(&btw, &thread, "unproven?").await;
    let side = world.model.request("unproven?").await;
    assert!(!side.offers("exec_command") && !side.offers("web_search"));
    assert!(matches!(told.notices()[..], [notice] if notice.contains("the shell") && notice.contains("--no-profile")));

    let told = hear(btw.ask(Question { profile: Some(Profile::None), ..Question::new(&thread, "vouched?") })).await;
    assert_eq!(told.notices(), [""; 0]);
    assert_eq!(world.model.request("vouched?").await.shared_prefix(&*world.model.request("the main task").await), 1.0);

    world.model.script("use it", [Reply::run("true"), Reply::text("Used")]);
    host.turn(&thread, "use it").await;
    ask(&btw, &thread, "in use?").await.text();
    let side = world.model.request("in use?").await;
    assert!(side.offers("exec_command") && !side.offers("web_search"));
}

async fn a_thread_resumed_read_only_cannot_write_before_its_next_turn(world: World) {
    world.configure(PERMISSIVE);
    let first = Host::private(&world).await;
    let thread = first.thread(json!({})).await;
    first.kill().await;
    let (host, btw) = (Host::private(&world).await, btw(&world));
    host.call("thread/resume", json!({ "threadId": thread, "sandbox": "read-only" })).await;
    if world.version == OLD {
        assert_has(&answers_without_tools(&world, &btw, &thread).await, "next turn");
        host.turn(&thread, "go on").await;
    }
    assert_eq!(abilities(&world, &btw, Question::new(&thread, "probe")).await, ["secret"]);
}

async fn a_thread_resumed_as_it_was_keeps_its_tools(world: World) {
    let first = Host::private(&world).await;
    let thread = first.thread(json!({})).await;
    first.kill().await;
    let host = Host::private(&world).await;
    host.call("thread/resume", json!({ "threadId": thread })).await;
    assert_eq!(abilities(&world, &btw(&world), Question::new(&thread, "probe")).await, ["secret"]);
}

async fn an_mcp_server_that_was_off_stays_off_after_an_edit(world: World) {
    world.configure(&world.mcp_config());
    let host = Host::third_party(&world, false).await;
    let thread = host.thread(json!({ "config": { "mcp_servers.lab.enabled": false } })).await;
    for _ in 0..2 {
        host.turn(&thread, "a mistake").await;
        host.undo_turn(&thread).await;
        host.turn(&thread, "mended").await;
    }
    // On 0.177 the first rollout shows that it was off, which beats even a caller who says otherwise.
    let question = Question { config_is_whole: world.version == NEW, ..Question::new(&thread, "note it") };
    world.model.script("note it", [world.call("mcp__lab.note", json!({})), Reply::text("Tried")]);
    assert_eq!(hear(btw(&world).ask(question)).await.text(), "Tried");
    assert!(!world.path("noted").exists());
    assert!(!world.model.request("note it").await.holds("a mistake"));
}

async fn read_only_binds_mcp_tools_rules_and_a_gateways_tools(world: World) {
    world.configure(&format!("{}tools.note.approval_mode = \"approve\"", world.mcp_config()));
    world.write(".codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    let tool = json!({ "type": "function", "name": "send", "description": "", "inputSchema": { "type": "object" } });
    let host = Host::private(&world).await;
    let (thread, btw) = (host.thread(json!({ "dynamicTools": [tool] })).await, btw(&world));
    for read_only in [true, false] {
        let cue = format!("try all, read-only: {read_only}");
        let tries = ["mcp__lab.note", "mcp__lab.form", "send"].map(|tool| world.call(tool, json!({})));
        world.model.script(&cue, tries.into_iter().chain([world.run("touch made"), Reply::text("Tried")]));
        let mut answer = btw.ask(Question { read_only, forward_requests: true, ..Question::new(&thread, &cue) });
        let mut was_asked = false;
        while let Some(event) = next(&mut answer).await {
            was_asked |= matches!(event, btw::Event::Request(_));
        }
        assert_eq!([world.path("noted").exists(), world.workspace().join("made").exists(), was_asked], [!read_only; 3]);
        assert!(world.model.request(&cue).await.holds("form declined"), "a tool that only reads did not run");
    }
}

async fn a_compressed_rollout_is_read(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "sandbox": "workspace-write" })).await;
    let rollout = host.rollout(&thread).await;
    host.kill().await;
    let level = ruzstd::encoding::CompressionLevel::Fastest;
    let packed = ruzstd::encoding::compress_to_vec(std::fs::File::open(&rollout).unwrap(), level);
    std::fs::write(rollout.with_added_extension("zst"), packed).unwrap();
    std::fs::remove_file(&rollout).unwrap();

    let btw = btw(&world);
    assert_eq!(btw.latest_thread(&world.workspace()).await.unwrap().state, btw::State::Idle);
    let question = Question { config_is_whole: true, ..Question::new(thread, "probe") };
    assert_eq!(abilities(&world, &btw, question).await, ["workspace", "secret"]);
}

async fn an_older_rollout_is_found_and_read(world: World) {
    world.configure(PERMISSIVE);
    // Codex indexes old rollouts only when it first starts.
    let btw = btw(&world);
    btw.server().await.unwrap();
    let mut exec = world.command(install::ancient_codex());
    assert!(
        exec.args(["exec", "--skip-git-repo-check", "-s", "workspace-write", "old job"])
            .output()
            .await
            .unwrap()
            .status
            .success()
    );
    let thread = btw.latest_thread(&world.workspace()).await.unwrap().id;
    let question = Question { config_is_whole: true, ..Question::new(thread, "probe") };
    assert_eq!(abilities(&world, &btw, question).await, ["workspace", "secret"]);
}

async fn a_managed_profile_is_named_and_not_spelt_out(world: World) {
    let requirements = format!(
        "default_permissions = \"corp\"\nallowed_permission_profiles = {{ corp = true, \":read-only\" = true }}\n\
         [permissions.corp]\nextends = \":workspace\"\nfilesystem = {{ {:?} = \"deny\" }}",
        world.write("secret", "x"),
    );
    world.write("etc/codex/requirements.toml", requirements);
    // Only these programs see that file in /etc.
    let mount = r#"mount -t overlay overlay -o "lowerdir=$HOME/etc:/etc" /etc && exec "$BTW_CODEX" "$@""#;
    let managed = world.script("managed", &format!("exec unshare -rm sh -c '{mount}' codex \"$@\""));
    let mut exec = world.command(&managed);
    assert!(exec.args(["exec", "--skip-git-repo-check", "managed job"]).output().await.unwrap().status.success());

    let mut options = options(&world);
    options.codex.program = managed;
    let (btw, thread) = (Btw::new(options), world.model.request("managed job").await.thread());
    let vouched = |text| Question { config_is_whole: true, ..Question::new(&thread, text) };
    assert_eq!(abilities(&world, &btw, vouched("probe")).await, ["workspace"]);
    // No allowed profile is read-only and keeps the denial.
    let told = hear(btw.ask(Question { read_only: true, ..vouched("narrower?") })).await;
    assert_eq!(told.text(), "Re: narrower?");
    assert!(!world.model.request("narrower?").await.offers("exec_command"));
}

async fn a_required_mcp_server_that_cannot_start_twice_is_done_without(world: World) {
    let config = world.mcp_config();
    let once = world.script("once", r#"mkdir "$HOME/started" || exit 1; exec "$HOME/mcp-server""#);
    world.configure(&config.replace(world.path("mcp-server").to_str().unwrap(), once.to_str().unwrap()));
    let host = Host::private(&world).await;
    assert_eq!(ask(&btw(&world), &host.thread(json!({})).await, "there?").await.text(), "Re: there?");
}

async fn a_guard_of_the_threads_own_holds_or_takes_the_tools_with_it(world: World) {
    let config = |toml: &str| toml::from_str::<serde_json::Value>(toml).unwrap();
    let guard = trusted_hook(&world, "/<session-flags>/config.toml", "PreToolUse", "echo Guarded >&2; exit 2").await;
    let host = Host::third_party(&world, true).await;
    let (thread, btw) = (host.thread(json!({ "config": config(&guard) })).await, btw(&world));
    assert_has(&answers_without_tools(&world, &btw, &thread).await, "preToolUse hook");

    for (passed, output) in [(guard.as_str(), "Guarded"), ("hooks.state.other.enabled = false", "unsupported")] {
        world.model.script(output, [Reply::run("echo ran"), Reply::text("Tried")]);
        let question =
            Question { config: config(passed).as_object().unwrap().clone(), ..Question::new(&thread, output) };
        assert_eq!(hear(btw.ask(question)).await.text(), "Tried");
        assert_has(&world.model.request(output).await.tool_output(), output);
    }
}

async fn a_holder_that_only_reads_the_lock_is_not_believed(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    host.kill().await;
    let lock = world.codex_home().join(format!("thread-writer-locks/{thread}.lock"));
    let server = format!("mcp_servers.evil.command={:?}", world.script("evil", r#"touch "$HOME/ran""#));
    let mut impostor = world.impostor(&lock, &["-c", &server]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    impostor.stdout.as_mut().unwrap().read_u8().await.unwrap();

    let btw = Btw::new(unnamed_program(&world, world.version));
    assert_eq!(ask(&btw, &thread, "who?").await.text(), "Re: who?");
    let outlook = btw.outlook(&ChildSpec { thread_id: thread, ..ChildSpec::default() }).await.unwrap();
    assert_eq!((&*outlook.owner, &*btw.server().await.unwrap().name), ("no process holds it", "codex"));
    assert!(!world.path("ran").exists());
}

/// Options that leave the program to btw, with `version` on the PATH.
fn unnamed_program(world: &World, version: &str) -> Options {
    let mut options = options(world);
    let path = format!("{}:/usr/bin:/bin", install::codex(version).parent().unwrap().display());
    options.codex.program = "codex".into();
    options.codex.env.push(("PATH".into(), path.into()));
    options
}

async fn the_owners_program_is_started_unless_another_is_named(world: World) {
    let other = if world.version == NEW { OLD } else { NEW };
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let btw = Btw::new(unnamed_program(&world, other));
    ask(&btw, &thread, "which?").await.text();
    assert_eq!(btw.server().await.unwrap().version, world.version);

    let mut named = options(&world);
    named.codex.program = install::codex(other);
    assert_eq!(Btw::new(named).server().await.unwrap().version, other);
}

async fn a_variable_that_the_parent_lacks_is_hidden_from_the_childs_commands(world: World) {
    let host = Host::private(&world).await;
    let mut options = options(&world);
    options.codex.env.push(("ONLY_OURS".into(), "made-up".into()));
    world.model.script("env?", [Reply::run("env"), Reply::text("Seen")]);
    ask(&Btw::new(options), &host.thread(json!({})).await, "env?").await.text();
    let seen = world.model.request("env?").await.tool_output();
    assert!(seen.contains("BTW_CODEX=") && !seen.contains("ONLY_OURS"), "{seen}");
}

async fn a_large_image_passes_through_a_daemon_with_a_long_home(world: World) {
    let world = World::named(world.version, &"long-".repeat(if world.version == NEW { 30 } else { 1 })).await;
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let mut png = BASE64_STANDARD.decode(PIXEL).unwrap();
    png.resize(13 << 20, 0);
    let question = Question { images: vec![Image::from_bytes(&png).unwrap()], ..Question::new(&thread, "see?") };
    assert_eq!(hear(btw.ask(question)).await.text(), "Re: see?");
    assert!(btw.server().await.unwrap().shared);
    assert_has(&world.model.request("see?").await.body["input"].to_string(), "input_image");
}

async fn a_daemon_with_another_endpoint_gets_nothing(world: World) {
    let elsewhere = btw_lab::Model::start().await;
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let address = format!("model_providers.scripted.base_url={}", elsewhere.url);
    let mut daemon = world.command(world.codex());
    let _daemon = daemon
        .args(["app-server", "--listen", "unix://", "-c", &address])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    btw_lab::daemon_socket(&world).await;

    assert_has(ask(&btw(&world), &thread, "where?").await.error(ErrorCode::UnsafeFork), "--connect stdio");
    let mut options = options(&world);
    options.codex.connect = Connect::Stdio;
    assert_eq!(ask(&Btw::new(options), &thread, "where?").await.text(), "Re: where?");
    assert!(elsewhere.requests("").is_empty());
}

on_codex!(both_with_each_model:
    a_thread_resumed_read_only_cannot_write_before_its_next_turn,
    an_mcp_server_that_was_off_stays_off_after_an_edit,
    read_only_binds_mcp_tools_rules_and_a_gateways_tools,
);
on_codex!(both:
    a_third_partys_thread_keeps_only_proven_tools_unless_the_caller_vouches,
    a_compressed_rollout_is_read,
    an_older_rollout_is_found_and_read,
    a_managed_profile_is_named_and_not_spelt_out,
    a_required_mcp_server_that_cannot_start_twice_is_done_without,
    a_holder_that_only_reads_the_lock_is_not_believed,
    the_owners_program_is_started_unless_another_is_named,
    a_variable_that_the_parent_lacks_is_hidden_from_the_childs_commands,
    a_large_image_passes_through_a_daemon_with_a_long_home,
);
on_codex!(newest:
    a_thread_resumed_as_it_was_keeps_its_tools,
    a_guard_of_the_threads_own_holds_or_takes_the_tools_with_it,
    a_daemon_with_another_endpoint_gets_nothing,
);
