//! Requests within the limits that are built to cost as much memory or time as they can.

use serde_json::{Value, json};
use steadygate::internals::{Api, ToolUse};

/// Makes a request of about so many bytes.
pub type Shape = fn(Api, usize) -> String;

pub const SHAPES: [(&str, Shape); 27] = [
    ("one command, `a;a;…`", |api, len| history(api, &shell(api, 0, &fill("a;", len)))),
    ("one command of many words", |api, len| history(api, &shell(api, 0, &fill("a ", len)))),
    ("nested `bash -c`", |api, len| {
        history(api, &shell(api, 0, &format!("bash -c \"sh -c '{}'\"", fill("a;", len))))
    }),
    ("a here-document", |api, len| {
        history(api, &shell(api, 0, &format!("cat > a <<E\n{}E", fill("some text\n", len * 5 / 6))))
    }),
    ("commands of 100 KB", |api, len| {
        let command = |index| shell(api, index, &format!("{index};{}", fill("a;", 100_000)));
        history(api, &numbered(len, command))
    }),
    ("arguments, `[0,0,…]`", |api, len| {
        history(api, &call(api, "c", "tool", &format!(r#"{{"a":[{}0]}}"#, fill("0,", len))))
    }),
    ("arguments of 100 KB, all objects", |api, len| {
        let arguments = format!(r#"{{"a":[{}0]}}"#, fill(r#"{"":0},"#, 90_000));
        history(api, &numbered(len, |_| call(api, "c", "tool", &arguments)))
    }),
    ("a to-do list", |api, len| {
        let items = numbered(len * 3 / 4, |index| format!(r#"{{"content":"test {index}"}}"#));
        history(api, &call(api, "c", "TodoWrite", &format!(r#"{{"todos":[{items}]}}"#)))
    }),
    ("a script of many calls", |api, len| {
        let script = format!("{}{{cmd:'{}'}}", "tools.exec_command(".repeat(3), fill("a;", len));
        history(api, &call(api, "c", "exec", &json!(script).to_string()))
    }),
    ("tiny text blocks", |api, len| {
        let blocks = numbered(len, |_| r#"{"type":"text","text":"a"}"#.to_owned());
        history(api, &format!(r#"{{"role":"user","content":[{blocks}]}}"#))
    }),
    ("tiny messages that each get a note", |api, len| {
        let message = message("user", "Delete the logs.");
        history(api, &numbered(len, |_| message.clone()))
    }),
    ("tiny calls in one message", |api, len| {
        let calls = |call: &str| numbered(len, |_| call.to_owned());
        let entries = match api {
            Api::Chat => format!(r#"{{"tool_calls":[{}]}}"#, calls("{}")),
            Api::Responses => calls(r#"{"type":"shell_call"}"#),
            Api::Messages => format!(r#"{{"content":[{}]}}"#, calls(r#"{"type":"tool_use"}"#)),
        };
        history(api, &entries)
    }),
    ("tiny results", |api, len| {
        let result = api.result("c", &"a".into(), false).to_string();
        history(api, &numbered(len, |_| result.clone()))
    }),
    ("a call's id", |api, len| history(api, &call(api, &escaped(len / 2), "Bash", "{}"))),
    ("a tool's name", |api, len| history(api, &call(api, "c", &escaped(len), "{}"))),
    ("a human's text", |api, len| history(api, &message("user", &format!("'{}'", escaped(len))))),
    ("a human's text, `<<<…`", |api, len| history(api, &message("user", &fill("<", len)))),
    ("a plan that is approved", |api, len| {
        let plan = message("assistant", &(fill("a\n", len * 2 / 3) + "Shall I delete them?"));
        history(api, &[message("user", "Hello"), plan, message("user", "yes")].join(","))
    }),
    ("a critical tool's error", |api, len| {
        let error = format!("Error: {}", escaped(len));
        history(api, &exchange(api, "c", "submit_outcome", "{}", &error))
    }),
    ("`metadata`, with JSON in a string", |api, len| {
        let id = json!(format!("{{\"a\":{}", fill("[", len)));
        members(api, &format!(r#""metadata":{{"user_id":{id}}}"#))
    }),
    ("a session's id", |api, len| {
        members(api, &format!(r#""session_id":{}"#, json!(escaped(len))))
    }),
    ("top-level keys", |api, len| members(api, &numbered(len, |index| format!(r#""{index}":0"#)))),
    ("one top-level key", |api, len| members(api, &format!("{}:0", json!(escaped(len))))),
    ("a role", |api, len| history(api, &message(&escaped(len), "a"))),
    // The inner `model` keeps the scripted upstream from echoing the name, on the benchmark's own thread.
    ("a model's name", |_, len| {
        json!({"model": escaped(len), "metadata": {"model": "m"}}).to_string()
    }),
    ("nesting, which is refused", |api, len| history(api, &fill("[", len))),
    ("nesting in no object, also refused", |_, len| fill("[", len)),
];

fn fill(unit: &str, len: usize) -> String {
    unit.repeat(len / unit.len())
}

/// Text that cannot be read without a copy.
fn escaped(len: usize) -> String {
    fill("a", len) + "\na"
}

/// As many items as fill `len`, with commas between them.
fn numbered(len: usize, item: impl Fn(usize) -> String) -> String {
    let (mut items, mut index) = (item(0), 0);
    while items.len() < len {
        index += 1;
        items.extend([",", &item(index)]);
    }
    items
}

fn history(api: Api, entries: &str) -> String {
    format!(r#"{{"model":"m","{}":[{entries}]}}"#, api.history_key())
}

fn members(api: Api, members: &str) -> String {
    format!(r#"{{"model":"m","{}":[],{members}}}"#, api.history_key())
}

fn message(role: &str, text: &str) -> String {
    json!({"role": role, "content": text}).to_string()
}

fn shell(api: Api, index: usize, command: &str) -> String {
    call(api, &format!("call_{index:020}"), "Bash", &json!({"command": command}).to_string())
}

fn call(api: Api, id: &str, name: &str, arguments: &str) -> String {
    exchange(api, id, name, arguments, "ok")
}

/// A call and its result. `arguments` stay text, since as a `Value` they would take gigabytes here.
fn exchange(api: Api, id: &str, name: &str, arguments: &str, result: &str) -> String {
    let call = ToolUse { id: id.to_owned(), name: name.to_owned(), arguments: "@".into() };
    let arguments = match api {
        Api::Chat | Api::Responses if !arguments.starts_with('"') => json!(arguments).to_string(),
        _ => arguments.to_owned(),
    };
    let call: String = api.calling(&[call]).iter().map(Value::to_string).collect();
    format!("{},{}", call.replace(r#""@""#, &arguments), api.result(id, &result.into(), false))
}
