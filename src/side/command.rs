//! Recognises `/btw` and `/side` in a chat message.

use schemars::JsonSchema;
use serde::Serialize;

const NAMES: [&str; 2] = ["btw", "side"];
const USAGE: &str = "Usage: /btw QUESTION asks about this conversation without adding to it.";

/// What a chat message is to btw.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Command<'a> {
    /// A side question.
    Question {
        /// All that follows the command.
        question: &'a str,
    },
    /// The bare command. Show the text, and save nothing.
    Usage {
        /// How to use it.
        text: &'a str,
    },
    /// Not for btw.
    Other,
}

impl<'a> Command<'a> {
    /// Reads `message`. A command addressed as `/btw@Name` is ours only if that is `bot_name`.
    pub fn parse(message: &'a str, bot_name: Option<&str>) -> Self {
        let Some(rest) = message.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').strip_prefix('/')
        else {
            return Self::Other;
        };
        let (command, rest) = rest.split_once(|c: char| c.is_whitespace() || c == ':').unwrap_or((rest, ""));
        let (name, is_for_us) = match command.split_once('@') {
            Some((name, bot)) => {
                (name, bot_name.is_some_and(|us| us.trim_start_matches('@').eq_ignore_ascii_case(bot)))
            }
            None => (command, true),
        };
        match rest.trim() {
            _ if !is_for_us || !NAMES.iter().any(|ours| ours.eq_ignore_ascii_case(name)) => Self::Other,
            "" => Self::Usage { text: USAGE },
            question => Self::Question { question },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(message: &str) -> Command<'_> {
        Command::parse(message, Some("OurBot"))
    }

    #[test]
    fn other_commands_and_other_bots_are_not_ours() {
        for message in ["/btwx q", "/btw@OtherBot q", "/btw@ q", "btw q", "say /btw q", "/ btw q", "/sides", "", "/"] {
            assert_eq!(parse(message), Command::Other, "{message}");
        }
        assert_eq!(Command::parse("/btw@OurBot q", None), Command::Other);
    }

    #[test]
    fn the_bare_command_gives_usage() {
        for message in ["/btw", " /SIDE \r\n", "/btw:", "/btw@ourbot"] {
            assert_eq!(parse(message), Command::Usage { text: USAGE });
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_whole_question_survives_any_spelling(
            command in "[ \n]?/(?i-u:btw|side)(@OurBot|@ourbot)?(:|: | |\n|\r\n|\u{a0})",
            question in "[^\\s](?s:.){0,40}[^\\s]",
        ) {
            let message = format!("{command}{question}");
            prop_assert_eq!(parse(&message), Command::Question { question: &question });
        }

        #[test]
        fn a_question_is_always_the_end_of_its_message(message in "(/btw|/side|/)?(?s:.){0,20}") {
            if let Command::Question { question } = parse(&message) {
                prop_assert!(message.trim_end().ends_with(question) && !question.is_empty());
            }
        }
    }
}
