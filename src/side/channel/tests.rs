use proptest::prelude::*;

use super::markup::BREAKER;
use super::*;

const CHANNELS: [Channel; 3] = [Channel::Telegram, Channel::Discord, Channel::WhatsApp];

fn texts(channel: Channel, answer: &str) -> Vec<String> {
    channel.messages("why?", answer, false).into_iter().map(|message| message.text).collect()
}

#[test]
fn each_channel_gets_its_own_markup() {
    let answer = "# Plan\n\nEdit **`a_b`** *now* <3, see [docs](https://x.test/a_b)\n\n1. one\n2. ~~two~~\n\n```rs\nif a < b {}\n```";
    let expected = [
        "<b>BTW</b>\nQuestion: why?\n\n<b>Plan</b>\n\nEdit <code>a_b</code> <i>now</i> &lt;3, see docs (https://x.test/a_b)\n\n\
         1. one\n2. <s>two</s>\n\n<pre><code class=\"language-rs\">if a &lt; b {}</code></pre>",
        "**BTW**\nQuestion: why?\n\n**Plan**\n\nEdit `a_b` *now* \\<3, see docs (https://x.test/a_b)\n\n\
         1. one\n2. ~~two~~\n\n```rs\nif a < b {}\n```",
        "*BTW*\nQuestion: why?\n\n*Plan*\n\nEdit `a_b` _now_ <3, see docs (https://x.test/a_b)\n\n\
         1. one\n2. ~two~\n\n```\nif a < b {}\n```",
    ];
    for (channel, expected) in CHANNELS.into_iter().zip(expected) {
        assert_eq!(texts(channel, answer), [expected]);
    }
}

#[test]
fn a_long_code_block_is_split_between_lines_into_labelled_parts() {
    let lines: Vec<_> = (0..300).map(|n| format!("    let value_{n} = compute({n});")).collect();
    for channel in CHANNELS {
        let parts = texts(channel, &format!("Here:\n\n```rust\n{}\n```\n\nDone.", lines.join("\n")));
        assert!(parts.len() > 2);
        for (index, part) in parts.iter().enumerate() {
            assert!(part.lines().next().unwrap().contains(&format!("BTW ({}/{})", index + 1, parts.len())));
        }
        assert!(lines.iter().all(|line| parts.iter().filter(|part| part.contains(line)).count() == 1));
    }
}

#[test]
fn a_telegram_message_is_split_before_its_hundred_and_first_entity() {
    let count = |part: &String| part.matches("</").count() + part.matches("://").count();
    let entities = |answer: String| texts(Channel::Telegram, &answer).iter().map(count).collect::<Vec<_>>();
    assert_eq!(entities("`a` ".repeat(99)), [100]);
    assert_eq!(entities("`a` ".repeat(100)), [100, 2]);
    assert_eq!(entities("***a*** ".repeat(50)), [99, 3]);
    assert_eq!(entities("`a` http://b ".repeat(50)), [100, 2]);
    assert_eq!(texts(Channel::WhatsApp, &"`a` ".repeat(200)).len(), 1);
}

#[test]
fn markdown_that_nests_too_deeply_is_sent_as_it_was_written() {
    let answer = format!("{} **deep**\n{}", ">".repeat(5_000), "ж\n".repeat(130_000));
    let sent = texts(Channel::Telegram, &answer).concat();
    assert_eq!((sent.matches("&gt;").count(), sent.matches('ж').count()), (5_000, 130_000));
    assert!(sent.contains("**deep**"));
}

#[test]
fn nobody_is_mentioned_but_addresses_and_code_stay_whole() {
    let answer =
        "@everyone <@123> @alice_b [x](tg://user?id=1) me@example.com https://x.test/@bob\n\n```\n@decorator\n```";
    for channel in CHANNELS {
        let text = channel.messages("@here?", answer, false).remove(0).text;
        assert!(["@everyone", "@here", "@123", "href"].iter().all(|live| !text.contains(live)), "{text}");
        assert_eq!(text.contains("@alice"), channel == Channel::Discord);
        assert!(["me@example.com", "https://x.test/@bob", "@decorator"].iter().all(|kept| text.contains(kept)));
    }
}

#[test]
fn an_error_is_labelled_and_not_read_as_markdown() {
    assert_eq!(Channel::Discord.messages("q", "No *way*", true)[0].text, "**BTW failed**\nQuestion: q\n\nNo \\*way\\*");
}

/// Markdown whose content is the letters `ж` and `😀`, which no markup, label or language name holds.
fn markdown() -> impl Strategy<Value = String> {
    let marks = [
        " ",
        " ",
        "\n",
        "\n\n",
        "**",
        "*",
        "~~",
        "`",
        "\n```\n",
        "\n````\n",
        "```",
        "\n- ",
        "\n> ",
        "\n# ",
        "<",
        "&",
        "\\",
        "@everyone",
        "<@1>",
        "\u{301}",
    ];
    let content =
        (prop::sample::select(&["ж", "😀", "ж ", "ж\n", "ж<&"][..]), prop_oneof![9 => 1..20usize, 1 => 1..3_000usize]);
    let piece = prop_oneof![
        2 => prop::sample::select(marks.to_vec()).prop_map(str::to_owned),
        1 => content.prop_map(|(text, times)| format!(" {}", text.repeat(times))),
    ];
    // A fence's own line is its language, not content.
    prop::collection::vec(piece, 0..60)
        .prop_map(|pieces| pieces.concat().replace("```", "```\n").replace("~~~", "~~~\n"))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_answer_fits_loses_nothing_and_keeps_its_markup_whole(answer in markdown()) {
        let content = |text: &str| text.chars().filter(|c| "ж😀".contains(*c)).collect::<String>();
        for channel in CHANNELS {
            let parts = texts(channel, &answer);
            prop_assert_eq!(content(&parts.concat()), content(&answer));
            for part in &parts {
                prop_assert!(part.encode_utf16().count() <= channel.limit());
                if channel == Channel::Telegram {
                    let mut open = Vec::new();
                    for tag in part.split('<').skip(1).map(|rest| rest.split([' ', '>']).next().unwrap()) {
                        match tag.strip_prefix('/') {
                            Some(name) => prop_assert_eq!(open.pop(), Some(name)),
                            None => open.push(tag),
                        }
                    }
                    prop_assert!(open.is_empty());
                } else {
                    prop_assert_eq!(part.lines().filter(|line| line.starts_with("```")).count() % 2, 0);
                }
                if channel == Channel::Discord {
                    prop_assert!(!part.contains("@everyone") && !part.contains("<@1"), "{}", part.replace(BREAKER, "|"));
                }
            }
        }
    }
}
