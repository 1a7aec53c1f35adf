//! Holds `protocol/` and what we really send against the schema that each Codex generates.

use std::collections::BTreeSet;
use std::path::Path;

use btw::{Btw, ChildSpec, Connect, Exchange, Question};
use btw_lab::install::{codex_schema, repository};
use btw_lab::tape::Recorder;
use btw_lab::{Host, NEW, Reply, World};
use serde_json::{Value, json};

use crate::support::*;

fn read(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_else(|error| panic!("{path:?}: {error}"))).unwrap()
}

/// The schemas that `node` stands for, past references, arrays and variants.
fn alternatives<'a>(root: &'a Value, node: &'a Value) -> Vec<&'a Value> {
    let referred = node["$ref"].as_str().and_then(|target| root.pointer(&target[1..]));
    let variants = ["oneOf", "anyOf", "allOf"].into_iter().filter_map(|key| node[key].as_array()).flatten();
    let inner = referred.into_iter().chain(node.get("items")).chain(variants);
    inner.flat_map(|inner| alternatives(root, inner)).chain([node]).collect()
}

fn field<'a>(root: &'a Value, nodes: &[&'a Value], name: &str) -> Vec<&'a Value> {
    nodes.iter().flat_map(|node| alternatives(root, node)).filter_map(|node| node["properties"].get(name)).collect()
}

fn params<'a>(root: &'a Value, method: &str) -> &'a Value {
    let is_it = |variant: &&Value| variant["properties"]["method"]["enum"][0] == method;
    &root["oneOf"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("no {method}"))["properties"]["params"]
}

/// The fields of `value` that the schema does not name, which Codex would silently ignore.
fn unknown_fields(root: &Value, nodes: &[&Value], value: &Value) -> Vec<String> {
    let is_closed = nodes.iter().flat_map(|node| alternatives(root, node)).any(|node| node.get("properties").is_some());
    match value {
        Value::Array(items) => items.iter().flat_map(|item| unknown_fields(root, nodes, item)).collect(),
        Value::Object(fields) if is_closed => {
            let check = |(name, value): (&String, &Value)| match field(root, nodes, name) {
                known if known.is_empty() => vec![name.clone()],
                known => unknown_fields(root, &known, value),
            };
            fields.iter().flat_map(check).collect()
        }
        _ => Vec::new(),
    }
}

async fn codex_has_every_field_that_we_rely_on(world: World) {
    let (relied_on, folder) = (read(&repository().join("protocol/codex.json")), codex_schema(world.version));
    let assert_fields = |root: &Value, node: &Value, paths: &Value, method: &str| {
        for path in paths.as_array().into_iter().flatten().map(|path| path.as_str().unwrap()) {
            let found = path.trim_end_matches('?').split('.').fold(vec![node], |nodes, name| field(root, &nodes, name));
            assert_eq!(!found.is_empty(), world.version == NEW || !path.ends_with('?'), "{method}: {path}");
        }
    };
    for (section, file) in
        [("calls", "ClientRequest"), ("notifications", "ServerNotification"), ("requests", "ServerRequest")]
    {
        let root = read(&folder.join(format!("{file}.json")));
        for (method, fields) in relied_on[section].as_object().unwrap() {
            let params = params(&root, method);
            assert_fields(&root, params, &fields["params"], method);
            if !fields["result"].is_null() {
                let name =
                    params["$ref"].as_str().unwrap().rsplit('/').next().unwrap().replace("Params", "Response.json");
                let path =
                    ["v2", "v1", ""].map(|place| folder.join(place).join(&name)).into_iter().find(|path| path.exists());
                let result = read(&path.unwrap());
                assert_fields(&result, &result, &fields["result"], method);
            }
        }
    }
}

#[test]
fn the_list_names_every_method_in_the_source() {
    let relied_on = read(&repository().join("protocol/codex.json"));
    let sections = ["calls", "notifications", "requests"].map(|section| relied_on[section].as_object().unwrap().keys());
    let listed: BTreeSet<_> = sections.into_iter().flatten().filter(|name| name.contains('/')).cloned().collect();

    let mut used = BTreeSet::new();
    for file in btw_lab::files_holding(&repository().join("src/codex"), "/") {
        let source = std::fs::read_to_string(file).unwrap();
        // What we mute, we do not rely on.
        let source = source.split_once("const MUTED").map_or(&*source, |(_, rest)| rest.split_once("];").unwrap().1);
        let is_method = |text: &&str| {
            text.contains('/')
                && text.split('/').all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphabetic() || c == '_'))
        };
        used.extend(source.split('"').filter(is_method).map(str::to_owned));
    }
    assert_eq!(used, listed);
}

async fn all_that_we_send_fits_the_schema_and_only_reads_the_parent(world: World) {
    world.model.script("escalate", [Reply::run("true"), Reply::escalate("true"), Reply::text("So").hang()]);
    let host = Host::daemon(&world).await;
    let parent = host.thread(json!({ "approvalPolicy": "on-request", "sandbox": "workspace-write" })).await;
    world.configure("model_reasoning_effort = \"high\"");
    let recorder = Recorder::start(&world).await;
    let mut options = options(&world);
    (options.codex.connect, options.codex.program) = (Connect::Stdio, recorder.program.clone());
    let btw = Btw::new(options);

    btw.latest_thread(&world.workspace()).await.unwrap();
    btw.history(&parent, None, 10).await.unwrap();
    ask(&btw, &parent, "plain").await.text();
    first_delta(&mut btw.ask(Question { read_only: true, ..Question::new(&parent, "escalate") })).await;
    let exchanges = [Exchange { question: "q".into(), answer: "a".into() }];
    btw.keep(&ChildSpec { thread_id: parent.clone(), ..ChildSpec::default() }, &exchanges).await.unwrap();
    btw.close().await;

    let root = read(&codex_schema(world.version).join("ClientRequest.json"));
    let validator = jsonschema::validator_for(&root).unwrap();
    let reads = [
        "thread/read",
        "thread/list",
        "thread/turns/list",
        "thread/items/list",
        "thread/fork",
        "hooks/list",
        "experimentalFeature/list",
    ];
    let mut methods = BTreeSet::new();
    for call in recorder.said("btw").into_iter().filter(|message| message["params"].is_object()) {
        let method = call["method"].as_str().unwrap();
        assert!(validator.is_valid(&call), "{call}");
        assert_eq!(unknown_fields(&root, &[params(&root, method)], &call["params"]), [""; 0], "{method}");
        assert!(reads.contains(&method) || !call.to_string().contains(&parent), "{method} names the parent");
        methods.insert(method.to_owned());
    }
    assert!(methods.len() >= 15, "{methods:?}");
}

on_codex!(both: codex_has_every_field_that_we_rely_on, all_that_we_send_fits_the_schema_and_only_reads_the_parent);

#[test]
fn our_own_schema_is_current() {
    let committed = read(&repository().join("protocol/btw.schema.json"));
    assert!(committed == btw::service::schema(), "run `cargo run -- serve --schema > protocol/btw.schema.json`");
}
