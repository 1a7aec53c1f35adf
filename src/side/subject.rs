//! What a question is about. This is the one place where a question is checked.

use super::{ChildSpec, Error, Question, Result, Runtime, Transcript};

/// What a question that has passed its checks is about.
#[derive(Debug)]
pub(crate) enum Subject {
    Codex(ChildSpec),
    Transcript(Runtime, Transcript),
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
        match self.runtime.zip(self.transcript.clone()) {
            Some((runtime, transcript)) => Ok(Subject::Transcript(runtime, transcript)),
            None => self.child_spec().map(Subject::Codex),
        }
    }

    fn mistake(&self) -> Option<&'static str> {
        match self.runtime {
            None if self.transcript.is_some() => {
                Some("A transcript needs a runtime. Name claude or direct with --runtime, or `runtime`.")
            }
            None if self.base_url.is_some() => {
                Some("A Codex thread is only ever sent to its own provider. Leave out the base URL, or name a runtime.")
            }
            None => None,
            Some(_) if self.thread_id.is_some() => Some("A runtime cannot ask a Codex thread. Leave out one of them."),
            Some(_) if self.transcript.is_none() => Some("A runtime needs the conversation. Give it a transcript."),
            Some(_) if !self.config.is_empty() || self.profile.is_some() => {
                Some("A runtime takes no Codex options. Leave them out.")
            }
            Some(Runtime::Direct) if self.model.is_none() => {
                Some("The direct runtime needs a model. Name it with --model, or `model`, as PROVIDER/NAME.")
            }
            Some(_) => None,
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
        assert_eq!(subject(json!({})).unwrap_err().code, ErrorCode::NoThread);
    }
}
