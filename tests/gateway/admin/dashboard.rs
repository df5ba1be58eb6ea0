//! The dashboard over plain HTTP. `browser.rs` has it in a browser.

use regex::Regex;
use reqwest::Method;

use crate::diagnosis::assert_has;
use crate::support::*;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

pub async fn with_tokens(upstream: &ScriptedUpstream) -> Gateway {
    serve_with_tokens(&Home::new(), upstream).await
}

pub async fn serve_with_tokens(home: &Home, upstream: &ScriptedUpstream) -> Gateway {
    let mut serve = home.command();
    serve.env("STEADYGATE_ADMIN_TOKEN", "admin").env("STEADYGATE_READ_TOKEN", "reader");
    home.start(serve.args(["--upstream", &upstream.url()])).await
}

pub fn form(gateway: &Gateway, path: &str, fields: &str) -> reqwest::RequestBuilder {
    gateway
        .request(Method::POST, path)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(fields.to_owned())
}

pub async fn cookie(gateway: &Gateway, token: &str) -> String {
    let answer = form(gateway, "/admin/sign-in", &format!("token={token}")).ask().await;
    let cookie = answer.header("set-cookie").unwrap();
    assert!(
        cookie.contains("; Path=/admin;")
            && cookie.contains("HttpOnly")
            && cookie.contains("SameSite")
    );
    cookie.split(';').next().unwrap().to_owned()
}

/// A page's text, with one space between its elements.
pub async fn text(gateway: &Gateway, path: &str) -> String {
    let page = gateway.get(path).ask().await;
    assert_eq!(page.status, 200, "{page:?}");
    Regex::new(r"(<[^>]*>|\s)+").unwrap().replace_all(&page.body, " ").into_owned()
}

#[tokio::test]
async fn a_cookie_stands_for_its_token_and_no_other_site_can_use_it() {
    let upstream = healthy_upstream();
    let gateway = with_tokens(&upstream).await;
    gateway.hello(Api::Chat, false).ask().await;
    let (admin, reader) = (cookie(&gateway, "admin").await, cookie(&gateway, "reader").await);
    let own = format!("http://{}", gateway.address);
    let cases = [
        (&*admin, ("origin", "http://127.0.0.1:1"), 403),
        (&admin, ("origin", "null"), 403),
        (&admin, ("sec-fetch-site", "same-site"), 403),
        (&reader, ("origin", &own), 403),
        (&admin[..admin.len() - 1], ("origin", &own), 401),
        (&admin, ("origin", &own), 303),
    ];
    for (cookie, (name, value), status) in cases {
        let post = form(&gateway, "/admin/sessions/s", "usd=%245")
            .header("cookie", cookie)
            .header(name, value);
        assert_eq!(post.ask().await.status, status, "{name}: {value}");
        let session =
            gateway.get("/admin/api/sessions/s").header("cookie", &reader).ask().await.json();
        assert_eq!(session["budget_usd"] == "5", status == 303);
    }

    let wrong = form(&gateway, "/admin/sign-in", "token=guess").ask().await;
    assert_eq!((wrong.status, wrong.header("set-cookie")), (401, None));
    for next in
        ["//127.0.0.1:1/", "/admin/../v1/models", "/admin/%252e%252E/v1/models", "/admin/%0d%0aa:b"]
    {
        let answer =
            form(&gateway, "/admin/sign-in", &format!("token=admin&next={next}")).ask().await;
        assert_eq!(answer.header("location"), Some("/admin/"), "{next}");
    }
    assert!(wrong.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
}

#[tokio::test]
async fn without_a_token_another_site_cannot_post_either() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    gateway.hello(Api::Chat, false).ask().await;
    let post = |usd| form(&gateway, "/admin/sessions/s", usd);
    assert_eq!(post("usd=5").header("origin", "http://127.0.0.1:1").ask().await.status, 403);
    let typo = post("usd=five").ask().await;
    assert!(typo.status == 400 && typo.body.contains(r#"value="five""#), "{typo:?}");
    assert_eq!(gateway.session().await["budget_usd"], Value::Null);
}

#[tokio::test]
async fn unknown_estimated_and_doubtful_amounts_show_apart_and_rescues_from_losses() {
    let api = Api::Chat;
    let cut = Reply::stream().send(api.opening() + &api.delta("begun")).close();
    let replies = [
        api.answer("hi", false),
        slow_524(),
        Reply::nothing(),
        api.answer("hi", false),
        cut,
        Reply::status(400),
    ];
    let (gateway, _upstream) = rig(replies).await;
    assert_has(
        &text(&gateway, "/admin/").await,
        &[&format!("OPENAI_BASE_URL=http://{}/v1", gateway.address)],
    );

    gateway.post("/s/other/v1/chat/completions", r#"{"model": "alias"}"#).ask().await;
    assert_has(&text(&gateway, "/admin/").await, &["Spend today unknown 1 unpriced", "[prices]"]);
    assert_has(
        &text(&gateway, "/admin/sessions/other").await,
        &["Cost unknown", "No call with a known cost"],
    );

    for streamed in [false, true, false] {
        gateway.hello(api, streamed).ask().await;
    }
    let line = "$0.003 1 unpriced 1 estimated $0.005 possibly billed";
    for range in ["", "?range=24h", "?range=7d", "?range=30d"] {
        let overview = text(&gateway, &format!("/admin/{range}")).await;
        assert_has(
            &overview,
            &[
                &format!("Spend this month {line}"),
                "Calls rescued 1 of 4 calls",
                "Calls lost 1 ",
                "Flaky",
            ],
        );
    }
    let session = text(&gateway, "/admin/sessions/s").await;
    assert_has(
        &session,
        &[
            "Rescued",
            "524 after 2",
            "s, reset, answered",
            "Lost",
            "cut off",
            "Rejected",
            "1 estimated call",
            "Tokens in 29, unknown cached",
        ],
    );
}

#[tokio::test]
async fn sessions_are_searched_filtered_sorted_and_paged_alike_in_the_table_and_its_csv() {
    let (gateway, _upstream) = rig([]).await;
    gateway.home.keys("create alice --budget 0.001").await;
    // Session i starts at noon on day i of 2020, and costs i thousandths.
    let calls = format!(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
        SELECT '' || i, 1577793600000 + i * {DAY_MS} AS started_at, iif(i % 2, 'alice', 'local'), format('Run_%03d', i),
            json_object('team', 't' || (i % 100)), 'm' || (i % 200), 'a', (i * 7 % 601) * 1000000, 0, 0 FROM n"
    );
    history::insert(&gateway.home, &calls);
    let ids = |text: &str| {
        Regex::new(r"Run_(\d+)")
            .unwrap()
            .captures_iter(text)
            .map(|it| it[1].parse().unwrap())
            .collect::<Vec<u32>>()
    };
    let mut by_cost: Vec<u32> = (1..=600).collect();
    by_cost.sort_by_key(|i| std::cmp::Reverse(i * 7 % 601));
    let cases = [
        ("", (1..=600).rev().collect()),
        ("sort=cost", by_cost),
        ("q=run_00&key=alice&sort=id&order=asc", vec![1, 3, 5, 7, 9]),
        ("q=%25", vec![]),
        ("tag=team%3Dt7", vec![507, 407, 307, 207, 107, 7]),
        ("model=m7&tag=&sort=started&order=asc", vec![7, 207, 407]),
        ("from=2020-01-02&to=2020-01-04", vec![4, 3, 2]),
    ];
    for (query, expected) in cases {
        let mut pages = Vec::new();
        for page in 1..=2 {
            pages.extend(ids(
                &text(&gateway, &format!("/admin/sessions?{query}&page={page}")).await
            ));
        }
        assert_eq!(pages, expected[..expected.len().min(100)], "{query}");
        assert_eq!(
            ids(&text(&gateway, &format!("/admin/sessions?{query}&csv=sessions")).await),
            expected,
            "{query}"
        );
    }
    for (query, problem) in
        [("from=soon", "From: expected a date"), ("tag=team", "NAME=VALUE"), ("page=x", "page")]
    {
        let answer = gateway
            .get(&format!("/admin/sessions?{query}"))
            .header("accept", "text/html")
            .ask()
            .await;
        assert!(
            answer.status == 400
                && answer.body.starts_with("<!doctype")
                && answer.body.contains(problem),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn every_link_leads_somewhere_and_no_csv_holds_a_formula() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let key = gateway.home.keys("create alice --budget 0.02").await;
    for id in ["=1+1", "..", "a/b?c#d%e &f", "é"] {
        let call = gateway.post(Api::Chat.path(), json!({"model": "m"}).to_string());
        call.header("x-session-id", id.as_bytes())
            .header("x-steadygate-tags", "@a=1")
            .bearer_auth(&key)
            .ask()
            .await;
    }
    gateway.post("/s/s/v1/chat/completions", r#"{"model": "@model"}"#).ask().await;

    let (link, base) = (
        Regex::new(r#"(?:href|src)="([^"]+)""#).unwrap(),
        url::Url::parse("http://127.0.0.1/admin/").unwrap(),
    );
    let (mut paths, mut visited, mut tables) = (vec!["/admin/".to_owned()], 0, 0);
    while let Some(path) = paths.get(visited).cloned() {
        let answer = gateway.get(&path).ask().await;
        assert_eq!(answer.status, 200, "{path}");
        if answer.header("content-type").unwrap().starts_with("text/csv") {
            tables += 1;
            assert!(
                !answer.body.split([',', '\n']).any(|cell| cell.starts_with(['=', '@'])),
                "{}",
                answer.body
            );
        }
        for found in link.captures_iter(&answer.body) {
            let url = base.join(&found[1].replace("&#38;", "&")).unwrap();
            let path = url[url::Position::BeforePath..url::Position::AfterQuery].to_owned();
            assert_eq!(url.host(), base.host());
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        visited += 1;
    }
    assert_eq!(paths.iter().filter(|path| path.starts_with("/admin/sessions/")).count(), 5);
    assert!(tables > 10);
    assert_has(
        &text(&gateway, "/admin/keys").await,
        &["alice Active Change $0.012 this month $0.020 60%"],
    );
}

#[tokio::test]
async fn a_session_s_curve_ends_at_the_same_spend_after_its_calls_are_pruned() {
    let upstream = healthy_upstream();
    let gateway = Home::new().serve(&upstream.url()).await;
    form(&gateway, "/admin/sessions/s", "usd=1").ask().await;
    gateway.hello(Api::Chat, false).ask().await;
    let unpriced = json!({"model": "unheard-of", "max_tokens": 1, "messages": []});
    assert_eq!(gateway.call(Api::Chat, &unpriced).ask().await.status, 200);
    gateway.session().await;

    let end = Regex::new(r#"V([\d.]+)H100"/>"#).unwrap();
    let height = async || {
        let page = gateway.get("/admin/sessions/s").ask().await.body;
        end.captures(&page).unwrap()[1].to_owned()
    };
    let by_call = height().await;
    gateway.home.store().execute_batch("DELETE FROM requests").unwrap();
    assert!(by_call.parse::<f64>().unwrap() < 99.0, "the stand-in charge shows: {by_call}");
    assert_eq!(height().await, by_call);
}
