//! The options on a Codex's command line that its rollout does not record.

use serde_json::Value;

use crate::codex::protocol::ConfigTable;
use crate::side::{Error, Result};

/// Options whose effect is recorded, or does not concern a child.
const HARMLESS_WITH_VALUE: &str = "-m --model -i --image -s --sandbox -a --ask-for-approval -C --cd --add-dir -o \
    --output-last-message --output-schema --color --local-provider --thread-source --cyber-access-program --base \
    --commit --title --listen --startup-client-info --ws-auth --ws-token-file --ws-token-sha256 \
    --ws-shared-secret-file --ws-issuer --ws-audience --ws-max-clock-skew-seconds";
const HARMLESS_FLAGS: &str = "--strict-config --oss --approve-for-me --not-so-yolo --full-auto --yolo \
    --dangerously-bypass-approvals-and-sandbox --worktree --no-alt-screen --no-daemon --skip-git-repo-check --trust \
    --json --experimental-json --last --all --include-non-interactive --uncommitted --stdio --managed-daemon \
    --remote-control --analytics-default-enabled";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CommandLine {
    pub profile: Option<String>,
    pub overrides: ConfigTable,
    /// An app-server, whose clients can give each thread overrides of its own.
    pub is_server: bool,
    /// An app-server that several clients share.
    pub is_daemon: bool,
    /// An option that makes Codex leave out files that a child would load.
    pub ignores: Option<String>,
    /// Whether there is an option that we do not know, and that may have taken a tool away.
    pub has_unknown_option: bool,
}

impl CommandLine {
    /// `args` begin with the program's name.
    pub fn parse(args: &[String]) -> Self {
        let mut parsed = Self::default();
        let (mut enabled, mut disabled, mut first_word, mut searches) = (Vec::new(), Vec::new(), None, false);
        let mut args = args.iter().skip(1).map(String::as_str).take_while(|arg| *arg != "--").peekable();
        while let Some(arg) = args.next() {
            let Some((option, attached)) = split_option(arg) else {
                first_word = first_word.or(Some(arg));
                continue;
            };
            let mut value = || attached.or_else(|| args.next_if(|next| split_option(next).is_none())).unwrap_or("");
            let is_in = |list: &str| list.split_whitespace().any(|known| known == option);
            match option {
                "-c" | "--config" => parsed.set(value()),
                "-p" | "--profile" => parsed.profile = Some(value().to_owned()),
                "--enable" => enabled.push(value()),
                "--disable" => disabled.push(value()),
                "--search" => searches = true,
                "--dangerously-bypass-hook-trust" => parsed.overrides.set("bypass_hook_trust", true),
                "--ignore-user-config" => parsed.ignores = Some(option.to_owned()),
                "--ignore-rules" => drop(parsed.ignores.get_or_insert(option.to_owned())),
                "--listen" => parsed.is_daemon = value() != "stdio://",
                _ if is_in(HARMLESS_WITH_VALUE) => drop(value()),
                _ => parsed.has_unknown_option |= !is_in(HARMLESS_FLAGS),
            }
        }
        parsed.is_server = matches!(first_word, Some("app-server" | "remote-control"));
        // Wherever they stand, Codex applies these after `-c`, and `--disable` last.
        for (features, is_on) in [(enabled, true), (disabled, false)] {
            features.iter().for_each(|feature| parsed.overrides.set(&format!("features.{feature}"), is_on));
        }
        // Only the terminal UI heeds it.
        if searches && !parsed.is_server && !matches!(first_word, Some("exec" | "e" | "review")) {
            parsed.overrides.set("web_search", "live");
        }
        parsed
    }

    fn set(&mut self, assignment: &str) {
        match parse_override(assignment) {
            Ok((key, value)) => {
                // A table replaces what earlier options put in it.
                self.overrides.remove(&key);
                self.overrides.set(&key, value);
            }
            Err(_) => self.has_unknown_option = true,
        }
    }
}

/// Reads the `KEY=VALUE` of Codex's `-c` as Codex does: the value is TOML, or else plain text.
pub fn parse_override(assignment: &str) -> Result<(String, Value)> {
    let malformed = || Error::invalid_input("A Codex override has the form KEY=VALUE, as in web_search=disabled.");
    let (key, text) = assignment.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or_else(malformed)?;
    let as_toml = toml::from_str::<Value>(&format!("value = {}", text.trim())).map(|mut table| table["value"].take());
    Ok((key.trim().to_owned(), as_toml.unwrap_or_else(|_| text.trim().trim_matches(['"', '\'']).into())))
}

/// An option's name, and the value that is attached to it.
pub fn split_option(arg: &str) -> Option<(&str, Option<&str>)> {
    if arg.starts_with("--") {
        return Some(arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value))));
    }
    let (name, rest) = arg.split_at_checked(2).filter(|_| arg.starts_with('-'))?;
    Some((name, (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn every_spelling_gives_the_same_options() {
        let spellings = [
            "codex exec -p work -c web_search=disabled go",
            "codex -pwork e -cweb_search=disabled -",
            "codex -p=work -c='web_search = \"disabled\"' resume --last",
            "codex exec go --profile work --config web_search=live --config \"web_search='disabled'\"",
            "codex --profile=work --config=web_search=disabled -m app-server -- -p other",
        ];
        for line in spellings {
            let parsed = parse(line);
            assert_eq!(parsed.profile.as_deref(), Some("work"), "{line}");
            assert_eq!(json!(parsed.overrides), json!({ "web_search": "disabled" }), "{line}");
            assert!(!parsed.has_unknown_option && !parsed.is_server, "{line}");
        }
    }

    #[test]
    fn later_and_stronger_options_win() {
        let overrides = |line| json!(parse(line).overrides);
        assert_eq!(overrides("codex --disable a -c features.a=true --enable=a"), json!({ "features.a": false }));
        assert_eq!(overrides("codex -c t.a=1 -c 't={b=[2]}'"), json!({ "t.b": [2] }));
        assert_eq!(overrides("codex --search hello"), json!({ "web_search": "live" }));
        assert_eq!(overrides("codex --search exec hello"), json!({}));
    }

    #[test]
    fn servers_and_unknown_options_are_noticed() {
        let daemon = parse("codex -c a=1 app-server --listen unix:// --managed-daemon");
        assert!(daemon.is_server && daemon.is_daemon && !daemon.has_unknown_option);
        assert!(parse("codex exec --no-tools").has_unknown_option);
        assert_eq!(parse("codex exec --ignore-rules").ignores.as_deref(), Some("--ignore-rules"));
    }
}
