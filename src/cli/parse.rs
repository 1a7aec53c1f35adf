//! Tells a question from a command, so that no word of a question is lost and no slip reaches a model.

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use super::args::{Cli, Usage};

/// An argument that is no option and no option's value.
struct Word {
    text: String,
    follows_option: bool,
}

/// Exits where clap would: on `--help`, and on a mistake that clap explains.
pub fn command_line(mut args: Vec<OsString>) -> Result<Cli, Usage> {
    let grammar = Cli::command();
    let commands: Vec<_> = grammar.get_subcommands().map(|command| command.get_name()).chain(["help"]).collect();
    let words = words(&grammar, &args);
    let is_command = |word: &Word| commands.contains(&word.text.as_str());

    let question = match words.as_slice() {
        [first, rest @ ..] if first.text == "ask" => rest,
        [first, second] if first.text == "completions" || first.text == "help" && is_command(second) => &[],
        [first, second, ..] if is_command(first) && second.follows_option => &[],
        [first, _, ..] if is_command(first) => {
            args.insert(1, "ask".into());
            &words[..]
        }
        [only] if !is_command(only) => {
            if let Some(meant) = commands.iter().find(|command| is_slip_for(&only.text, command)) {
                let word = &only.text;
                return Err(Usage(format!("Did you mean `btw {meant}`? To ask that word, use `btw ask {word}`.")));
            }
            &words[..]
        }
        _ => &words[..],
    };
    if question.iter().skip(1).any(|word| word.follows_option) {
        let message = "There is an option among the words of the question. Put the question in quotes, or the option \
                       before or after it.";
        return Err(Usage(message.into()));
    }
    Ok(Cli::parse_from(args))
}

fn words(grammar: &clap::Command, args: &[OsString]) -> Vec<Word> {
    let options = || grammar.get_arguments().chain(grammar.get_subcommands().flat_map(clap::Command::get_arguments));
    let takes_value = |option: &clap::Arg| option.get_action().takes_values();
    let wants_next = |text: &str| match text.strip_prefix("--") {
        Some(name) => options().any(|option| option.get_long() == Some(name) && takes_value(option)),
        // In a cluster of letters, the first that takes a value takes all that follows it.
        None => {
            let is_valued = |letter| options().any(|option| option.get_short() == Some(letter) && takes_value(option));
            text.find(is_valued) == Some(text.len() - 1)
        }
    };

    let (mut words, mut follows_option, mut is_escaped) = (Vec::new(), false, false);
    let mut args = args.iter().map(|arg| arg.to_string_lossy()).skip(1).peekable();
    while let Some(text) = args.next() {
        if text == "--" && !is_escaped {
            is_escaped = true;
        } else if text.starts_with('-') && text != "-" && !is_escaped {
            follows_option = true;
            args.next_if(|next| wants_next(&text) && !next.starts_with('-'));
        } else {
            words.push(Word { text: text.into_owned(), follows_option: std::mem::take(&mut follows_option) });
        }
    }
    words
}

/// One wrong, swapped, missing or extra letter. For a short command the last two would catch ordinary words.
fn is_slip_for(word: &str, command: &str) -> bool {
    strsim::damerau_levenshtein(&word.to_lowercase(), command) <= 1
        && (command.len() > 4 || word.len() == command.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::args::Command;

    /// The question, or `None` for another command.
    fn question(line: &str) -> Result<Option<String>, String> {
        let args = shlex::split(line).unwrap().into_iter().map(OsString::from).collect();
        let cli = command_line(args).map_err(|usage| usage.0)?;
        Ok(match cli.command.unwrap_or_else(|| cli.ask.into_command()) {
            Command::Ask(args) => Some(args.words.join(" ")),
            _ => None,
        })
    }

    #[test]
    fn a_question_may_start_with_a_commands_name() {
        for words in ["help me understand this", "web search on?", "threads safe now", "doctor says what"] {
            for line in [format!("btw {words}"), format!("btw -t x {words} --read-only")] {
                assert_eq!(question(&line), Ok(Some(words.into())), "{line}");
            }
        }
        for line in ["btw threads --limit 5", "btw -C x web --port 1", "btw serve --listen 80", "btw completions zsh"] {
            assert_eq!(question(line), Ok(None), "{line}");
        }
    }

    #[test]
    fn an_option_among_the_words_is_refused() {
        for line in
            ["btw what does the --model flag do", "btw ask is --foo on", "btw what does -h print", "btw web or -i mode"]
        {
            assert!(question(line).unwrap_err().contains("quotes"), "{line}");
        }
        for line in ["btw --model m is it on", "btw is it on -t x --json", "btw ask -ca=1 is it on", "btw is -- it on"]
        {
            assert_eq!(question(line), Ok(Some("is it on".into())), "{line}");
        }
    }

    #[test]
    fn a_misspelt_command_is_suggested() {
        for (slip, meant) in [("docter", "doctor"), ("thread --all", "threads"), ("wbe", "web")] {
            assert!(question(&format!("btw {slip}")).unwrap_err().contains(&format!("`btw {meant}`")));
        }
        for word in ["hello", "task", "docker", "ask docter"] {
            assert!(question(&format!("btw {word}")).is_ok(), "{word}");
        }
    }
}
