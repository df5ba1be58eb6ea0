//! The admin API's description, against its real answers.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::support::talk::*;
use crate::support::*;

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
                    ["allOf", "Totals", "Session", "Failure", "CacheMiss"].contains(&&**name),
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
    gateway.call(api, &request(api, &entries(api, &beats), false)).bearer_auth(key).ask().await;
    gateway.call(api, &json!({"model": "alias"})).ask().await;
    gateway.hello(api, false).ask().await;
    gateway.capped(api, false, "0").ask().await;
    let description =
        gateway.get("/admin/api/openapi.json").bearer_auth("reader").ask().await.json();

    let cases = [
        ("sessions", "?limit=1&offset=0", 200),
        ("sessions", "?owner=alice", 200),
        ("sessions", "?trouble=true", 200),
        ("sessions", "?limit=0", 400),
        ("sessions/{id}", "?owner=alice", 200),
        ("sessions/{id}", "", 409),
        ("sessions/{id}", "?owner=bob", 404),
        ("sessions/{id}/requests", "?owner=alice", 200),
        ("sessions/{id}/requests", "?owner=local&limit=5&offset=0", 200),
        ("sessions/{id}/budget", "?owner=bob", 200),
        ("sessions/{id}/budget", "?owner=nobody", 404),
        ("sessions/{id}/score", "?owner=alice", 200),
        ("sessions/{id}/score", "", 409),
        ("sessions/{id}/why", "?owner=alice", 200),
        ("sessions/{id}/why", "?owner=local", 200),
        ("sessions/{id}/why", "?owner=bob", 200),
        ("spend", "", 200),
        (
            "spend",
            "?by=session,key,model,upstream,day,month,tag:team&since=7d&until=2999-01-01&tz=UTC",
            200,
        ),
        ("spend", "?month=2020-01&model=m&tag=team=a&format=json", 200),
        ("spend", "?session=s&key=alice", 200),
        ("spend", "?requests=true&owner=local", 200),
        ("spend", "?by=colour", 400),
        ("keys", "", 200),
    ];
    let mut tried = BTreeSet::new();
    for (route, query, status) in cases {
        let path = format!("/admin/api/{route}");
        let (verb, operation) =
            description["paths"][&path].as_object().unwrap().iter().next().unwrap();
        let method = Method::from_bytes(verb.to_uppercase().as_bytes()).unwrap();
        for (token, status) in [("admin", status), ("wrong", 401)] {
            let request = gateway.request(method.clone(), &(path.replace("{id}", "s") + query));
            let body = if route.ends_with("score") { r#"{"score": 1}"# } else { r#"{"usd": "5"}"# };
            let answer = request.bearer_auth(token).body(body).ask().await;
            assert_eq!(answer.status, status, "{route}{query}");
            let own = format!(
                "#/paths/{}/{verb}/responses/{status}",
                path.replace('/', "~1").replace("{id}", "%7Bid%7D")
            );
            assert_fits(
                &description,
                operation["responses"][status.to_string()]["$ref"].as_str().unwrap_or(&own),
                &answer.json(),
            );
        }
        let names = url::form_urlencoded::parse(query.trim_start_matches('?').as_bytes())
            .map(|(name, _)| name);
        tried.extend(names.map(|name| format!("{path}?{name}")).chain([path.clone()]));
    }

    let mut described = BTreeSet::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        let parameters = operations
            .as_object()
            .unwrap()
            .values()
            .filter_map(|it| it["parameters"].as_array())
            .flatten();
        let parameters = parameters
            .map(|it| it["$ref"].as_str().map_or(it, |to| description.pointer(&to[1..]).unwrap()));
        let names =
            parameters.filter(|it| it["in"] == "query").map(|it| it["name"].as_str().unwrap());
        described.extend(names.map(|name| format!("{path}?{name}")).chain([path.clone()]));
    }
    assert_eq!(described, tried);
}
