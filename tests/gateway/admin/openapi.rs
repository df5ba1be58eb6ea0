//! The admin API's description, against its real answers.

use std::collections::BTreeSet;

use crate::support::talk::*;
use crate::support::*;

/// An operation, a query, a body, and the status that they get when they are sent in this order.
const CASES: [(&str, &str, &str, u16); 41] = [
    ("get sessions", "?limit=1&offset=0", "", 200),
    ("get sessions", "?owner=alice", "", 200),
    ("get sessions", "?trouble=true", "", 200),
    ("get sessions", "?limit=0", "", 400),
    ("get sessions/{id}", "?owner=alice", "", 200),
    ("get sessions/{id}", "", "", 409),
    ("get sessions/{id}", "?owner=bob", "", 404),
    ("get sessions/{id}/requests", "?owner=alice", "", 200),
    ("get sessions/{id}/requests", "?owner=local&limit=5&offset=0", "", 200),
    ("put sessions/{id}/budget", "?owner=bob", r#"{"usd": "5"}"#, 200),
    ("put sessions/{id}/budget", "?owner=nobody", r#"{"usd": "5"}"#, 404),
    ("put sessions/{id}/score", "?owner=alice", r#"{"score": 1}"#, 200),
    ("put sessions/{id}/score", "", r#"{"score": 1}"#, 409),
    ("get sessions/{id}/why", "?owner=alice", "", 200),
    ("get sessions/{id}/why", "?owner=local", "", 200),
    ("get sessions/{id}/why", "?owner=bob", "", 200),
    ("get spend", "", "", 200),
    (
        "get spend",
        "?by=session,key,model,upstream,day,month,tag:team&since=7d&until=2999-01-01&tz=UTC",
        "",
        200,
    ),
    ("get spend", "?month=2020-01&model=m&tag=team=a&format=json", "", 200),
    ("get spend", "?session=s&key=alice", "", 200),
    ("get spend", "?requests=true&owner=local", "", 200),
    ("get spend", "?by=colour", "", 400),
    ("post keys", "", r#"{"name": "carol", "period": "week", "tags": {"a": "b"}}"#, 201),
    ("post keys", "", r#"{"name": "carol"}"#, 409),
    ("patch keys/{name}", "", r#"{"budget_usd": 5, "models": ["m"], "rpm": null}"#, 200),
    ("patch keys/{name}", "", r#"{"rpm": 0}"#, 400),
    ("post keys/{name}/rotate", "", r#"{"grace": "1h"}"#, 200),
    ("get keys", "", "", 200),
    ("delete keys/{name}", "", "", 200),
    ("post keys/{name}/forget", "", "", 200),
    ("post keys/{name}/forget", "", "", 404),
    ("put budgets/{tag}", "", r#"{"budget_usd": "5", "period": "week"}"#, 200),
    ("get budgets", "", "", 200),
    ("get me", "?limit=5&offset=0", "", 200),
    ("get me/sessions/{id}", "", "", 200),
    ("get me/sessions/{id}/requests", "?limit=5&offset=0", "", 200),
    ("get me/sessions/{id}/why", "", "", 200),
    ("delete budgets/{tag}", "", "", 204),
    ("delete budgets/{tag}", "", "", 404),
    ("get changes", "", "", 200),
    ("get changes", "?kind=key&limit=1&offset=0", "", 200),
];

/// Users' clients must allow for new fields, but here none may go undescribed.
fn tighten(value: &mut Value, is_a_part: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| tighten(item, is_a_part)),
        Value::Object(members) => {
            if !is_a_part
                && (members.contains_key("properties")
                    || members.contains_key("allOf")
                    || members.contains_key("$ref"))
            {
                members.insert("unevaluatedProperties".to_owned(), false.into());
            }
            for (name, member) in members {
                tighten(
                    member,
                    ["allOf", "Totals", "Session", "Key", "KeyTerms", "Failure", "CacheMiss"]
                        .contains(&&**name),
                );
            }
        }
        _ => {}
    }
}

fn assert_fits(description: &Value, pointer: &str, body: &Value) {
    let (mut compiler, mut schemas, mut strict) =
        (boon::Compiler::new(), boon::Schemas::new(), description.clone());
    tighten(&mut strict, false);
    compiler.enable_format_assertions();
    compiler.add_resource("urn:api", strict).unwrap();
    let schema = compiler
        .compile(&format!("urn:api{pointer}/content/application~1json/schema"), &mut schemas)
        .unwrap();
    schemas.validate(body, schema).unwrap_or_else(|error| panic!("{pointer}: {error:#}\n{body}"));
}

#[tokio::test]
async fn every_route_and_parameter_answers_as_described() {
    let api = Api::Responses;
    let upstream = upstream([
        Reply::cloudflare(524),
        api.answer("hi", false),
        api.answer("hi", false),
        Reply::status(400),
    ]);
    let gateway = crate::admin::dashboard::with_tokens(&upstream).await;
    let key = gateway
        .home
        .keys("create alice --budget 5 --rpm 60 --models m --tag team=a --expires 1d")
        .await;
    gateway.home.keys("create bob").await;
    gateway.home.keys("revoke bob").await;
    let beats = [
        human("Delete the build folders."),
        todo("Do it", "in_progress").alone(),
        todo("Do it", "completed").alone(),
    ];
    gateway.call(api, &request(api, &entries(api, &beats), false)).bearer_auth(&key).ask().await;
    gateway.call(api, &json!({"model": "alias"})).ask().await;
    gateway.hello(api, false).ask().await;
    gateway.capped(api, false, "0").ask().await;
    let description =
        gateway.get("/admin/api/openapi.json").bearer_auth("reader").ask().await.json();

    let mut tried = BTreeSet::new();
    for (route, query, body, status) in CASES {
        let (verb, route) = route.split_once(' ').unwrap();
        let path = format!("/admin/api/{route}");
        let operation = &description["paths"][&path][verb];
        let pointer = format!("#/paths/{}/{verb}", path.replace('/', "~1"))
            .replace('{', "%7B")
            .replace('}', "%7D");
        let url =
            path.replace("{id}", "s").replace("{name}", "carol").replace("{tag}", "team=a") + query;
        if status < 300 && !body.is_empty() {
            assert_fits(&description, &format!("{pointer}/requestBody"), &body.parse().unwrap());
        }

        let right_token = if operation["security"].is_null() { "admin" } else { &key };
        for (token, status) in [("wrong", 401), (right_token, status)] {
            let request = gateway.request(verb.to_uppercase().parse().unwrap(), &url);
            let answer = request.bearer_auth(token).body(body).ask().await;
            assert_eq!(answer.status, status, "{verb} {url}");
            let response = &operation["responses"][status.to_string()];
            let own = format!("{pointer}/responses/{status}");
            if status == 204 {
                assert!(answer.body.is_empty() && response.is_object());
            } else {
                assert_fits(
                    &description,
                    response["$ref"].as_str().unwrap_or(&own),
                    &answer.json(),
                );
            }
        }

        let names = url::form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
        tried.extend(names.map(|(name, _)| format!("{verb} {path}?{name}")));
        tried.insert(format!("{verb} {path}"));
    }
    assert_eq!(described(&description), tried);
}

/// Each operation, and each of its query's parameters.
fn described(description: &Value) -> BTreeSet<String> {
    let mut described = BTreeSet::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (verb, operation) in operations.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let parameters = parameters.map(|it| {
                it["$ref"].as_str().map_or(it, |to| description.pointer(&to[1..]).unwrap())
            });
            let names =
                parameters.filter(|it| it["in"] == "query").map(|it| it["name"].as_str().unwrap());
            described.extend(names.map(|name| format!("{verb} {path}?{name}")));
            described.insert(format!("{verb} {path}"));
        }
    }
    described
}
