//! Direct calls to each provider's API.

use std::time::Duration;

use super::*;

const OTHER_KEY: &str = "made-up-router-key";

fn key_of(call: &Call) -> Option<&str> {
    let header =
        ["authorization", "x-api-key", "x-goog-api-key"].into_iter().find_map(|name| call.headers.get(name))?;
    Some(header.to_str().unwrap().trim_start_matches("Bearer "))
}

fn openai_chunk(delta: Value, finish_reason: &str) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": finish_reason }] })
}

#[tokio::test]
async fn passing_failures_are_retried_into_one_clean_answer() {
    let lab = Lab::new().await;
    for model in MODELS {
        lab.provider.suffer([Mishap::Cut, Mishap::Overloaded, Mishap::Status(429, Some("1"))]);
        let ran = lab.ask("direct", &["--model", model, "well?"]).await;
        assert_eq!((ran.status, &*ran.stdout), (0, &*format!("{ANSWER}\n")), "{model}: {ran:?}");
        assert_lacks(&ran.stderr, KEY);
        let calls = lab.provider.calls();
        assert_eq!(calls.len(), 4, "{model}");
        assert!(calls[3].at - calls[2].at >= Duration::from_secs(1));
    }
    lab.provider.suffer([Mishap::Cut]);
    assert_eq!(lab.ask("claude", &["well?"]).await.stdout, format!("{ANSWER}\n"));
}

#[tokio::test]
async fn lasting_failures_come_in_the_providers_words_without_the_key() {
    let lab = Lab::new().await;
    let cases = [
        (Mishap::Status(401, None), 1),
        (Mishap::Status(503, Some("0")), 4),
        (Mishap::Status(429, Some("Fri, 01 Jan 2100 00:00:00 GMT")), 1),
    ];
    for model in MODELS {
        for (mishap, calls) in cases.clone() {
            lab.provider.suffer(vec![mishap; 10]);
            let ran = lab.ask("direct", &["--json", "--model", model, "well?"]).await;
            assert_eq!((ran.status, lab.provider.calls().len()), (1, calls), "{model}");
            assert_has(&ran.stdout, "model_error");
            assert_has(&ran.stderr, "Not with [key] today");
            assert!(!ran.stderr.contains('{') && !ran.stdout.contains(KEY));
        }
    }
    lab.provider.suffer(vec![Mishap::Status(400, None); 50]);
    let ran = lab.ask("claude", &["well?"]).await;
    assert_has(&ran.stderr, "Not with [key] today");
}

#[tokio::test]
async fn a_compatible_server_needs_only_its_address() {
    let lab = Lab::new().await;
    let url = format!("{}/api/v2/", lab.provider.url);
    let args = ["hi", "--transcript", "chat.jsonl", "--runtime", "direct", "--model", "org/small", "--base-url", &url];
    assert_eq!(feed(lab.btw(&args).env_remove("OPENAI_API_KEY"), b"").await.status, 0);
    let call = lab.provider.calls().remove(0);
    assert_eq!((&*call.path, &call.body["model"]), ("/api/v2/chat/completions", &json!("org/small")));
}

#[tokio::test]
async fn a_name_is_sent_as_given_and_a_providers_key_only_with_its_prefix() {
    let lab = Lab::new().await;
    let cases = [
        ("llama3", "llama3", OTHER_KEY),
        ("qwen3-max", "qwen3-max", OTHER_KEY),
        ("org::small-high", "org::small-high", OTHER_KEY),
        ("compatible/anthropic/x", "anthropic/x", OTHER_KEY),
        ("compatible/compatible/x", "compatible/x", OTHER_KEY),
        ("OpenAI/gpt-5.5-low", "gpt-5.5-low", KEY),
    ];
    let ask = |model| {
        lab.btw(&[
            "hi",
            "--transcript",
            "chat.jsonl",
            "--runtime",
            "direct",
            "--model",
            model,
            "--base-url",
            &lab.provider.url,
        ])
    };
    for (model, name, key) in cases {
        assert_eq!(feed(ask(model).env("BTW_API_KEY", OTHER_KEY), b"").await.status, 0);
        let call = lab.only_call();
        assert_eq!(
            (&*call.path, call.body["model"].as_str(), key_of(&call)),
            ("/chat/completions", Some(name), Some(key))
        );
        assert_eq!(call.body.get("reasoning_effort"), None);
    }
    feed(&mut ask("llama3"), b"").await;
    assert_eq!(key_of(&lab.only_call()), None);
    feed(ask(MODELS[1]).env_remove("ANTHROPIC_API_KEY").env("BTW_API_KEY", OTHER_KEY), b"").await;
    assert_eq!(key_of(&lab.only_call()), Some(OTHER_KEY));
}

#[tokio::test]
async fn an_effort_becomes_what_the_model_takes() {
    let lab = Lab::new().await;
    let cases = [
        ("openai/gpt-5.5", "none", "/reasoning_effort", json!("none")),
        ("gemini/gemini-2.5-flash", "none", "/generationConfig/thinkingConfig", json!({ "thinkingBudget": 0 })),
        ("gemini/gemini-3-flash", "None", "/generationConfig/thinkingConfig", json!({ "thinkingLevel": "MINIMAL" })),
        ("anthropic/claude-opus-5", "none", "/thinking", json!({ "type": "disabled" })),
        ("anthropic/claude-opus-5", "xhigh", "/output_config/effort", json!("xhigh")),
        ("anthropic/claude-opus-4-6", "xhigh", "/output_config/effort", json!("high")),
        ("anthropic/claude-haiku-4-5-20251001", "medium", "/thinking/budget_tokens", json!(8_000)),
        ("anthropic/claude-sonnet-4-20250514", "minimal", "/thinking/budget_tokens", json!(1_024)),
    ];
    for (model, effort, place, expected) in cases {
        lab.ask("direct", &["--model", model, "--effort", effort, "well?"]).await;
        assert_eq!(lab.only_call().body.pointer(place), Some(&expected), "{model}");
    }
}

#[tokio::test]
async fn each_way_for_a_stream_to_end_is_asked_once_and_told_as_it_was() {
    let lab = Lab::new().await;
    let [openai, anthropic, gemini] = MODELS;
    let no_credit = json!({ "error": { "message": "Out of credit", "code": "insufficient_quota" } });
    let only = |event: Value| Mishap::Raw(200, format!("data:{event}\r\n\r\n"));
    let gemini_end = |reason: &str| json!({ "candidates": [{ "finishReason": reason }] });
    let cases = [
        (openai, Mishap::Tail(vec![openai_chunk(json!({}), "stop")]), 0, ""),
        (openai, Mishap::Tail(vec![openai_chunk(json!({}), "length")]), 0, "cut the answer short: length"),
        (openai, Mishap::Raw(429, no_credit.to_string()), 1, "Out of credit"),
        (openai, Mishap::Tail(vec![no_credit]), 1, "Out of credit"),
        (openai, only(openai_chunk(json!({ "refusal": "I cannot help" }), "stop")), 1, "refused: I cannot help"),
        (openai, Mishap::Raw(200, "<html>Welcome</html>".into()), 1, "base URL may be wrong"),
        (anthropic, Mishap::Stop("refusal"), 0, "cut the answer short: refusal"),
        (anthropic, Mishap::Raw(307, String::new()), 1, "HTTP 307"),
        (gemini, only(json!({ "promptFeedback": { "blockReason": "PROHIBITED_CONTENT" } })), 1, "PROHIBITED_CONTENT"),
        (gemini, only(gemini_end("SAFETY")), 1, "no answer: SAFETY"),
        (gemini, Mishap::Tail(vec![gemini_end("OTHER")]), 0, "cut the answer short: OTHER"),
        (gemini, Mishap::Raw(200, format!("{:#}", json!({ "error": { "code": 400, "message": "Bad" } }))), 1, "Bad"),
    ];
    for (model, mishap, status, told) in cases {
        lab.provider.suffer([mishap]);
        let ran = lab.ask("direct", &["--model", model, "well?"]).await;
        assert_eq!((ran.status, lab.provider.calls().len()), (status, 1), "{told}: {ran:?}");
        assert!(status != 0 || ran.stdout.starts_with("It is"), "{ran:?}");
        assert_eq!(ran.stderr.is_empty(), told.is_empty(), "{ran:?}");
        assert_has(&ran.stderr, told);
    }
}

#[tokio::test]
async fn a_library_caller_passes_a_key_that_is_never_shown() {
    let lab = Lab::new().await;
    let question = btw::Question {
        text: "well?".into(),
        runtime: Some(btw::Runtime::Direct),
        transcript: Some(btw::Transcript::read(&br#"[{"role":"user","content":"a task"}]"#[..]).unwrap()),
        model: Some(MODELS[1].into()),
        base_url: Some(lab.provider.url.clone()),
        api_key: Some(KEY.into()),
        ..Default::default()
    };
    assert_lacks(&format!("{question:?}"), KEY);
    lab.provider.suffer([Mishap::Status(401, None)]);
    let told = hear(btw(&lab.world).ask(question)).await;
    assert_has(told.error(btw::ErrorCode::ModelError), "Not with [key] today");
    assert_eq!(key_of(&lab.only_call()), Some(KEY));
}
