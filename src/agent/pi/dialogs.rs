//! The dialogs of pi's extensions, as questions for the user.

use super::records::text;
use crate::base::form::{Choice, Form, Response, TextInput};
use crate::base::t;
use serde_json::{Value, json};

/// `None` if the request is no dialog.
pub fn form(request: &Value) -> Option<Form> {
    let mut options = match text(&request["method"]) {
        "select" => {
            let listed = request["options"].as_array().into_iter().flatten();
            listed
                .map(|option| Choice::new(text(option).to_owned()))
                .collect()
        }
        "confirm" => vec![Choice::new(t!("agent.yes")), Choice::new(t!("agent.no"))],
        "input" | "editor" => {
            let input = TextInput {
                placeholder: text(&request["placeholder"]).to_owned(),
                initial: text(&request["prefill"]).to_owned(),
                ..TextInput::default()
            };
            vec![Choice {
                input: Some(input),
                ..Choice::new(t!("agent.type_answer"))
            }]
        }
        _ => return None,
    };
    options.push(Choice::new(t!("agent.dismiss")).cancelling());
    let title = text(&request["title"]).to_owned();
    let mut form = Form::question(
        t!("agent.extension"),
        title,
        text(&request["message"]).to_owned(),
    );
    form.fields[0].options = options;
    Some(form.interrupting())
}

/// The line that tells pi what the user did.
pub fn answer(request: &Value, response: Response) -> Value {
    let mut line = json!({"type": "extension_ui_response", "id": request["id"]});
    let answer = match response {
        Response::Done(mut answers) => answers.pop().unwrap_or_default(),
        _ => Default::default(),
    };
    match (text(&request["method"]), answer.choice) {
        ("select", Some(at)) if request["options"][at].is_string() => {
            line["value"] = request["options"][at].clone();
        }
        ("confirm", Some(at @ (0 | 1))) => line["confirmed"] = json!(at == 0),
        ("input" | "editor", Some(0)) => line["value"] = json!(answer.text),
        _ => line["cancelled"] = json!(true),
    }
    line
}
