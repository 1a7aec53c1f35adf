//! What a question is about. This is the one place where a question is checked.

use super::{Answerer, ChildSpec, Effort, Error, Model, Provider, Question, Result, Runtime, Transcript};

/// What a question that has passed its checks is about.
#[derive(Debug)]
pub(crate) enum Subject {
    Codex(ChildSpec),
    /// A Claude Code conversation, by its id.
    Claude(String, Option<Effort>),
    Transcript(Transcript, Answerer, Option<Effort>),
}

impl Question {
    /// Fails if the question is blank, over a limit or at odds with itself, as asking it would. Its thread may still
    /// be missing.
    pub fn validate(&self) -> Result<()> {
        self.check_size()?;
        self.mistake().map_or(Ok(()), |mistake| Err(Error::invalid_input(mistake)))
    }

    pub(crate) fn subject(&self) -> Result<Subject> {
        self.validate()?;
        let Some(runtime) = self.runtime else { return self.child_spec().map(Subject::Codex) };
        let effort = self.effort.as_deref().and_then(Effort::parse);
        let Some(transcript) = self.transcript.clone() else {
            let id = self.thread_id.clone().filter(|id| !id.is_empty());
            let id = id.ok_or_else(|| Error::no_thread("No Claude Code conversation or transcript was named"))?;
            return Ok(Subject::Claude(id, effort));
        };
        let answerer = match runtime {
            Runtime::Claude => Answerer::Claude,
            Runtime::Direct => Answerer::Direct(self.direct_model()),
        };
        Ok(Subject::Transcript(transcript, answerer, effort))
    }

    fn direct_model(&self) -> Model {
        Model::parse(self.model.as_deref().unwrap_or_default())
    }

    fn mistake(&self) -> Option<&'static str> {
        let is_web_address =
            |url: &str| ["http://", "https://"].iter().any(|start| url.to_lowercase().starts_with(start));
        match self.runtime {
            None if self.transcript.is_some() => {
                Some("A transcript needs a runtime. Name claude or direct with --runtime, or `runtime`.")
            }
            None if self.base_url.is_some() => {
                Some("A Codex thread is only ever sent to its own provider. Leave out the base URL, or name a runtime.")
            }
            None | Some(Runtime::Claude) if self.api_key.is_some() => {
                Some("Codex and Claude Code use their own login. Leave out the key, or use the direct runtime.")
            }
            None => None,
            Some(_) if self.thread_id.is_some() && self.transcript.is_some() => {
                Some("A question is about a thread or a transcript. Leave out one of them.")
            }
            Some(_) if !self.config.is_empty() || self.profile.is_some() => {
                Some("A runtime takes no Codex options. Leave them out.")
            }
            Some(_) if self.effort.as_deref().is_some_and(|effort| Effort::parse(effort).is_none()) => {
                Some("There is no such effort. Use none, minimal, low, medium, high, xhigh or max.")
            }
            Some(_) if !self.base_url.as_deref().is_none_or(is_web_address) => {
                Some("The base URL is no web address. Start it with http:// or https://.")
            }
            Some(Runtime::Claude) => None,
            Some(Runtime::Direct) => self.mistake_in_direct_call(),
        }
    }

    fn mistake_in_direct_call(&self) -> Option<&'static str> {
        let Model { provider, name } = self.direct_model();
        if self.transcript.is_none() {
            Some("The direct runtime needs the conversation. Give it a transcript.")
        } else if name.trim().is_empty() || (provider == Provider::Compatible && self.base_url.is_none()) {
            Some(
                "The direct runtime needs a model. Name it with --model, or `model`, as openai/NAME, anthropic/NAME or \
                 gemini/NAME, or as NAME with the base URL of an OpenAI-compatible server.",
            )
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::side::ErrorCode;

    fn subject(mut fields: Value) -> Result<Subject> {
        fields["question"] = "why?".into();
        serde_json::from_str::<Question>(&fields.to_string()).unwrap().subject()
    }

    #[test]
    fn fields_that_do_not_go_together_are_invalid_input() {
        let cases = [
            json!({ "transcript": [] }),
            json!({ "threadId": "t", "transcript": [] }),
            json!({ "threadId": "t", "baseUrl": "http://localhost" }),
            json!({ "threadId": "t", "runtime": "claude", "transcript": [] }),
            json!({ "runtime": "direct", "model": "openai/m" }),
            json!({ "runtime": "direct", "transcript": [] }),
            json!({ "runtime": "direct", "threadId": "t", "model": "openai/m" }),
            json!({ "runtime": "direct", "transcript": [], "model": "openai/" }),
            json!({ "runtime": "direct", "transcript": [], "model": "compatible/openai/m" }),
            json!({ "runtime": "direct", "transcript": [], "model": "m", "baseUrl": "localhost:11434" }),
            json!({ "runtime": "claude", "threadId": "t", "effort": "heroic" }),
            json!({ "runtime": "claude", "threadId": "t", "apiKey": "key" }),
            json!({ "threadId": "t", "apiKey": "key" }),
            json!({ "runtime": "claude", "transcript": [], "config": { "web_search": "live" } }),
        ];
        for fields in cases {
            assert_eq!(subject(fields.clone()).unwrap_err().code, ErrorCode::InvalidInput, "{fields}");
        }
    }

    #[test]
    fn a_question_is_about_a_thread_or_a_transcript() {
        assert!(matches!(subject(json!({ "threadId": "t" })), Ok(Subject::Codex(spec)) if spec.thread_id == "t"));
        assert!(matches!(subject(json!({ "runtime": "claude", "transcript": [] })), Ok(Subject::Transcript(..))));
        assert!(
            matches!(subject(json!({ "runtime": "claude", "threadId": "t" })), Ok(Subject::Claude(id, _)) if id == "t")
        );
        assert_eq!(subject(json!({ "runtime": "claude" })).unwrap_err().code, ErrorCode::NoThread);
        assert_eq!(subject(json!({})).unwrap_err().code, ErrorCode::NoThread);
    }
}
