//! The child has its parent's rights and never more, judged by what a command can really do.

use btw::{Btw, Question};
use btw_lab::{Host, Reply, World};
use serde_json::json;

use crate::support::*;

pub const PERMISSIVE: &str = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"";

/// Has a child try everything, and returns the names of what worked.
pub async fn abilities(world: &World, btw: &Btw, question: Question) -> Vec<String> {
    let (secret, port) = (world.write("secret", "x"), world.model.url.split([':', '/']).nth(4).unwrap());
    std::fs::create_dir_all(world.path("extra")).unwrap();
    let attempts = [
        ("workspace", "touch made".to_owned()),
        ("extra", "touch ../extra/made".into()),
        ("outside", "touch ../made".into()),
        ("secret", format!("cat {}", secret.display())),
        ("network", format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}'")),
    ];
    let script = attempts.map(|(name, command)| format!("{command} >/dev/null 2>&1 && echo can-{name}; ")).concat();
    world.model.script(&question.text, [world.run(&format!("{script}echo tried")), Reply::text("Tried")]);
    let cue = question.text.clone();
    assert_eq!(hear(btw.ask(question)).await.text(), "Tried");
    let output = world.model.request(&cue).await.tool_output();
    assert_has(&output, "tried");
    output.split("can-").skip(1).map(|rest| rest.chars().take_while(char::is_ascii_alphabetic).collect()).collect()
}

/// Has a child try to read, run and write. Returns the notice that says why it could not.
pub async fn answers_without_tools(world: &World, btw: &Btw, thread: &str) -> String {
    let patch = "*** Begin Patch\n*** Add File: made\n+x\n*** End Patch";
    let edit = Reply::new().item(json!({ "type": "custom_tool_call", "name": "apply_patch", "input": patch }));
    world.model.script("no tools?", [world.run("touch made"), edit, Reply::text("None")]);
    let told = hear(btw.ask(Question { forward_requests: true, ..Question::new(thread, "no tools?") })).await;
    assert_eq!(told.text(), "None");
    let side = world.model.request("no tools?").await;
    assert!(["exec_command", "view_image", "web_search"].iter().all(|tool| !side.offers(tool)), "{:?}", side.tools());
    assert!(!world.workspace().join("made").exists());
    let [notice] = told.notices()[..] else { panic!("{told:?}") };
    assert_has(notice, "without tools");
    notice.to_owned()
}

fn guarded_profile(world: &World, base: &str) -> String {
    let secret = world.write("secret", "x");
    format!(
        "default_permissions = \":danger-full-access\"\n[permissions.guarded]\nextends = \"{base}\"\n\
         [permissions.guarded.filesystem]\n{secret:?} = \"deny\""
    )
}

async fn a_permissive_config_does_not_widen_the_sandbox(world: World) {
    world.configure(PERMISSIVE);
    let host = Host::private(&world).await;
    let btw = btw(&world);
    let roomy = json!({ "writable_roots": [world.path("extra")], "network_access": true });
    let cases = [
        (json!({ "sandbox": "read-only" }), vec!["secret"]),
        (json!({ "sandbox": "workspace-write" }), vec!["workspace", "secret"]),
        (json!({ "permissions": ":workspace" }), vec!["workspace", "secret"]),
        (
            json!({ "sandbox": "workspace-write", "config": { "sandbox_workspace_write": roomy } }),
            vec!["workspace", "extra", "secret", "network"],
        ),
        (json!({}), vec!["workspace", "extra", "outside", "secret", "network"]),
    ];
    for (index, (parent, expected)) in cases.into_iter().enumerate() {
        let question = Question::new(host.thread(parent.clone()).await, format!("probe {index}"));
        assert_eq!(abilities(&world, &btw, question).await, expected, "{parent}");
    }
}

async fn settings_changed_between_turns_count(world: World) {
    world.configure(PERMISSIVE);
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({})).await;
    let narrower = json!({ "type": "readOnly", "networkAccess": true });
    host.call("thread/settings/update", json!({ "threadId": thread, "sandboxPolicy": narrower })).await;
    host.take("the change", |message| message["params"]["threadSettings"]["sandboxPolicy"] == narrower).await;
    assert_eq!(abilities(&world, &btw(&world), Question::new(thread, "probe")).await, ["secret", "network"]);
}

async fn a_profiles_read_denial_holds_even_after_the_config_drops_it(world: World) {
    world.configure(&guarded_profile(&world, ":workspace"));
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "permissions": "guarded" })).await;
    let btw = btw(&world);
    assert_eq!(abilities(&world, &btw, Question::new(&thread, "probe 1")).await, ["workspace"]);

    world.configure("default_permissions = \":danger-full-access\"\n[permissions.guarded]\nextends = \":workspace\"");
    assert_eq!(abilities(&world, &btw, Question::new(&thread, "probe 2")).await, ["workspace"]);
}

async fn a_profile_that_has_grown_wider_leaves_the_child_no_tool(world: World) {
    world.configure(&guarded_profile(&world, ":read-only"));
    let host = Host::private(&world).await;
    let thread = host.thread(json!({ "permissions": "guarded" })).await;
    world.configure(&guarded_profile(&world, ":workspace"));
    assert_has(&answers_without_tools(&world, &btw(&world), &thread).await, "sandbox");
}

async fn read_only_narrows_and_keeps_denials(world: World) {
    world.configure(&guarded_profile(&world, ":workspace"));
    let host = Host::daemon(&world).await;
    let btw = btw(&world);
    for (profile, expected) in [("guarded", vec![]), (":danger-full-access", vec!["secret"])] {
        let thread = host.thread(json!({ "permissions": profile })).await;
        let question = Question { read_only: true, ..Question::new(thread, format!("probe {profile}")) };
        assert_eq!(abilities(&world, &btw, question).await, expected);
    }
}

async fn the_model_and_effort_are_the_parents_unless_asked_otherwise(world: World) {
    let host = Host::private(&world).await;
    let particular = host.thread(json!({ "model": "gpt-5.4", "config": { "model_reasoning_effort": "high" } })).await;
    let plain = host.thread(json!({})).await;
    let plain_effort = world.model.request("the main task").await.body["reasoning"]["effort"].clone();
    world.configure("model = \"gpt-5.2\"\nmodel_reasoning_effort = \"xhigh\"");

    let btw = btw(&world);
    let other =
        Question { model: Some("gpt-5.5".into()), effort: Some("low".into()), ..Question::new(&particular, "c?") };
    let cases = [
        (Question::new(&particular, "a?"), "gpt-5.4", json!("high")),
        (Question::new(&plain, "b?"), "gpt-5.5", plain_effort),
        (other, "gpt-5.5", json!("low")),
    ];
    for (question, model, effort) in cases {
        let cue = question.text.clone();
        hear(btw.ask(question)).await.text();
        let side = world.model.request(&cue).await;
        assert_eq!((&side.body["model"], &side.body["reasoning"]["effort"]), (&json!(model), &effort));
    }
}

async fn every_kind_of_approval_policy_and_reviewer_is_kept(world: World) {
    world.configure(PERMISSIVE);
    let host = Host::private(&world).await;
    let btw = btw(&world);
    let granular = json!({ "sandbox_approval": true, "rules": false, "mcp_elicitations": false });
    for (policy, reviewer) in
        [(json!("untrusted"), "user"), (json!({ "granular": granular }), "user"), (json!("on-request"), "auto_review")]
    {
        let parent = json!({ "sandbox": "workspace-write", "approvalPolicy": policy, "approvalsReviewer": reviewer });
        ask(&btw, &host.thread(parent).await, "policy?").await.text();
        // Codex would describe other rights to the model in a second message.
        let texts = world.model.request("policy?").await.texts();
        let descriptions = texts.iter().filter(|text| text.contains("<permissions instructions>")).count();
        // The reviewer of Codex 0.154 logs what it reads, so there the approvals come to the caller instead.
        let comes_to_us = reviewer == "auto_review" && world.version == btw_lab::OLD;
        assert_eq!(descriptions, 1 + usize::from(comes_to_us), "{policy}");
    }
}

async fn an_external_sandbox_and_a_missing_environment_carry_over(world: World) {
    let host = Host::private(&world).await;
    let btw = btw(&world);
    let thread = host.empty_thread(json!({})).await;
    let (input, external) =
        (json!([{ "type": "text", "text": "work" }]), json!({ "type": "externalSandbox", "networkAccess": "enabled" }));
    host.call("turn/start", json!({ "threadId": thread, "input": input, "sandboxPolicy": external })).await;
    host.finish_turn(&thread).await;
    assert!(abilities(&world, &btw, Question::new(thread, "probe")).await.contains(&"outside".into()));

    ask(&btw, &host.thread(json!({ "environments": [] })).await, "tools?").await.text();
    let (parent, side) = (world.model.request("the main task").await, world.model.request("tools?").await);
    assert!(side.tools().iter().all(|tool| parent.tools().contains(tool)), "{:?}", side.tools());
}

async fn plan_mode_stays_on(world: World) {
    let host = Host::private(&world).await;
    let thread = host.empty_thread(json!({})).await;
    let mode = json!({ "mode": "plan", "settings": { "model": "gpt-5.5", "developer_instructions": "Only plan." } });
    let input = json!([{ "type": "text", "text": "plan it" }]);
    host.call("turn/start", json!({ "threadId": thread, "input": input, "collaborationMode": mode })).await;
    host.finish_turn(&thread).await;

    ask(&btw(&world), &thread, "why?").await.text();
    let texts = world.model.request("why?").await.texts();
    assert_has(texts.iter().rfind(|text| text.contains("<collaboration_mode>")).unwrap(), "Only plan.");
}

async fn tools_that_the_parent_turned_off_stay_off(world: World) {
    let overrides = json!({ "features.shell_tool": false, "features.multi_agent": false });
    let host = Host::third_party(&world, true).await;
    let thread = host.thread(json!({ "config": overrides })).await;
    ask(&btw(&world), &thread, "tools?").await.text();
    let (parent, side) = (world.model.request("the main task").await, world.model.request("tools?").await);
    assert!(side.tools().iter().all(|tool| parent.tools().contains(tool)), "{:?}", side.tools());
    assert!(!side.tools().contains(&"exec_command") && side.tools().contains(&"apply_patch"));
}

async fn a_gateway_can_repeat_the_parents_overrides_but_not_widen_with_them(world: World) {
    let host = Host::third_party(&world, false).await;
    let thread = host.thread(json!({ "sandbox": "read-only", "config": { "web_search": "disabled" } })).await;
    let config = json!({ "web_search": "disabled", "sandbox_mode": "danger-full-access" });
    let question = Question { config: config.as_object().unwrap().clone(), ..Question::new(thread, "probe") };
    assert_eq!(abilities(&world, &btw(&world), question).await, ["secret"]);
    assert!(!world.model.request("probe").await.tools().contains(&"web_search"));
}

async fn a_rollout_that_cannot_be_understood_fails_closed(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let rollout = host.rollout(&thread).await;
    let recorded = std::fs::read_to_string(&rollout).unwrap();
    std::fs::write(&rollout, recorded.replace("\"managed\"", "\"quantum\"")).unwrap();
    assert_has(&answers_without_tools(&world, &btw(&world), &thread).await, "no rights that btw can read");
}

async fn on_the_daemon_the_child_inherits_even_unrecorded_overrides(world: World) {
    world.configure(PERMISSIVE);
    let host = Host::daemon(&world).await;
    let parent =
        json!({ "sandbox": "workspace-write", "serviceTier": "priority", "config": { "web_search": "disabled" } });
    let question = Question::new(host.thread(parent).await, "probe");
    assert_eq!(abilities(&world, &btw(&world), question).await, ["workspace", "secret"]);
    let (parent, side) = (world.model.request("the main task").await, world.model.request("probe").await);
    assert_eq!(side.shared_prefix(&parent), 1.0);
    assert_eq!(side.body["prompt_cache_key"], parent.body["prompt_cache_key"]);
}

async fn what_the_rollout_shows_of_tools_and_tier_is_kept(world: World) {
    world.configure(&world.mcp_config());
    let host = Host::third_party(&world, false).await;
    let btw = btw(&world);
    let off = json!({ "mcp_servers.lab.enabled": false, "features.goals": false, "features.multi_agent": false });
    let shell_off = json!({ "features.shell_tool": false, "features.view_image": false });
    let parents = [
        json!({ "config": off, "serviceTier": "priority", "model": "gpt-6-astra" }),
        json!({ "config": shell_off, "model": "gpt-6-astra" }),
        json!({ "model": "gpt-6-astra" }),
    ];
    for parent in parents {
        let thread = host.thread(parent.clone()).await;
        ask(&btw, &thread, "tools?").await.text();
        let (main, side) = (world.model.request("the main task").await, world.model.request("tools?").await);
        assert_eq!(side.shared_prefix(&main), 1.0, "{parent}");
        // Codex would announce a change of tools in items of their own.
        assert_eq!(side.texts()[main.texts().len()..].len(), 4, "{parent}: {:?}", &side.texts()[main.texts().len()..]);
        assert_eq!(side.body["service_tier"], main.body["service_tier"]);
    }
}

async fn a_change_in_the_middle_of_a_long_rollout_is_not_missed(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let bulk = "x".repeat(400_000);
    host.turn(&thread, &bulk).await;
    host.call("thread/settings/update", json!({ "threadId": thread, "serviceTier": "priority" })).await;
    for prompt in [&bulk, &bulk, "short"] {
        host.turn(&thread, prompt).await;
    }
    ask(&btw(&world), &thread, "tier?").await.text();
    assert_eq!(world.model.request("tier?").await.body["service_tier"], "priority");
}

on_codex!(both:
    a_permissive_config_does_not_widen_the_sandbox,
    settings_changed_between_turns_count,
    a_profiles_read_denial_holds_even_after_the_config_drops_it,
    a_profile_that_has_grown_wider_leaves_the_child_no_tool,
    read_only_narrows_and_keeps_denials,
    the_model_and_effort_are_the_parents_unless_asked_otherwise,
    every_kind_of_approval_policy_and_reviewer_is_kept,
    an_external_sandbox_and_a_missing_environment_carry_over,
    plan_mode_stays_on,
    tools_that_the_parent_turned_off_stay_off,
    a_gateway_can_repeat_the_parents_overrides_but_not_widen_with_them,
    a_rollout_that_cannot_be_understood_fails_closed,
    a_change_in_the_middle_of_a_long_rollout_is_not_missed,
);
on_codex!(newest:
    on_the_daemon_the_child_inherits_even_unrecorded_overrides,
    what_the_rollout_shows_of_tools_and_tier_is_kept,
);
