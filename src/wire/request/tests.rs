use bytes::Bytes;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;
use crate::internals::Api;
use crate::wire::{Payload, PayloadVariant};

fn parse(api: Api, body: &[u8]) -> Result<Request<'_>, MalformedBody> {
    Request::parse(Endpoint::at(api.path()).unwrap(), body)
}

fn payload(api: Api, body: &str) -> Payload {
    let body = Bytes::from(body.to_owned());
    Payload::new(&body, &parse(api, &body).unwrap(), Vec::new())
}

fn sent(payload: &Payload) -> String {
    String::from_utf8(payload.pieces(PayloadVariant::default()).concat()).unwrap()
}

/// The inside of a JSON string, in every way that characters can be written.
fn any_escaped_text() -> impl Strategy<Value = String> {
    let forms =
        ["a", " ", "€", "😀", r"\n", r#"\""#, r"\\", r"\/", r"\u20ac", r"\ud83d\ude00", "u", "}"];
    prop::collection::vec(select(forms.to_vec()), 1..12).prop_map(|forms| forms.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_splice_changes_nothing_outside_its_note(
        api in select(&Api::ALL),
        texts in prop::collection::vec((any_escaped_text(), any::<bool>()), 1..4),
        gap in "[ \n\t]{0,2}",
        (which, place) in any::<(Index, Index)>(),
        note in "[a-z\"\n\\\\€]{1,8}",
    ) {
        let message = |(text, in_block): &(String, bool)| {
            let content = if *in_block { format!(r#"[{{"text":{gap}"{text}","type":"text"}}]"#) } else { format!(r#""{text}""#) };
            format!(r#"{{"content"{gap}:{content}{gap},"role":"user"}}"#)
        };
        let history = texts.iter().map(message).collect::<Vec<_>>().join(",");
        let body = Bytes::from(format!(r#"{gap}{{"z":1.10,"{}":{gap}[{history}],"a":1e2}}{gap}"#, api.history_key()));
        let request = parse(api, &body).unwrap();
        let which = which.index(texts.len());
        let text = request.history.turns[which].texts[0];
        let mut expected: Vec<char> = text.unescape().chars().collect();
        let place = place.index(expected.len() + 1);

        let pieces = Payload::new(&body, &request, vec![text.insert(place, &note)]).pieces(PayloadVariant::default());

        prop_assert_eq!(pieces.len(), 3);
        prop_assert_eq!(&[&pieces[0][..], &pieces[2]].concat(), &body);
        let edited: Value = serde_json::from_slice(&pieces.concat()).unwrap();
        let content = &edited[api.history_key()][which]["content"];
        expected.splice(place..place, note.chars());
        prop_assert_eq!(content.as_str().or(content[0]["text"].as_str()).unwrap(), String::from_iter(expected));
    }
}

#[test]
fn half_a_surrogate_pair_is_one_character() {
    let body =
        Bytes::from(r#"{"messages":[{"role":"user","content":"\ud83d\u0041\ude00\ud83d\n."}]}"#);
    let request = parse(Api::Chat, &body).unwrap();
    let text = request.history.turns[0].texts[0];
    assert_eq!(text.unescape(), "\u{fffd}A\u{fffd}\u{fffd}\n.");
    assert!(sent(&Payload::new(&body, &request, vec![text.insert(5, "!")])).contains(r"\n!."));
}

#[test]
fn the_usage_option_is_merged_into_what_the_client_sent() {
    let cases = [
        ("", r#","stream_options":{"include_usage":true}"#),
        (r#","stream_options":null"#, r#","stream_options":{"include_usage":true}"#),
        (r#","stream_options":{ }"#, r#","stream_options":{ "include_usage":true}"#),
        (r#","stream_options":{"x":{}}"#, r#","stream_options":{"x":{},"include_usage":true}"#),
        (
            r#","stream_options":{"include_usage": false}"#,
            r#","stream_options":{"include_usage": true}"#,
        ),
        (r#","stream_options":7"#, r#","stream_options":7"#),
    ];
    for (options, expected) in cases {
        let body = |options| format!("{{\"stream\":true{options}}}\n");
        assert_eq!(sent(&payload(Api::Chat, &body(options))), body(expected));
    }
    for (api, body) in [
        (Api::Chat, "{}"),
        (Api::Responses, r#"{"stream":true}"#),
        (Api::Messages, r#"{"stream":true}"#),
    ] {
        assert_eq!(sent(&payload(api, body)), body);
    }
}

#[test]
fn thinking_is_dropped_only_where_that_would_change_something() {
    let complaint = "Invalid `signature` in `thinking` block";
    let dropped = |api, body| {
        let payload = payload(api, body);
        let variant = PayloadVariant { drops_thinking: true, ..PayloadVariant::default() };
        payload
            .could_drop_thinking_for(complaint)
            .then(|| String::from_utf8(payload.pieces(variant).concat()).unwrap())
    };
    let binding = r#""block_binding":{"prefix_mismatch_behavior":"drop_block"}"#;
    let adaptive = format!(r#"{{"thinking":{{"type":"adaptive",{binding}}}}}"#);
    assert_eq!(dropped(Api::Messages, "{}").unwrap(), adaptive);
    assert_eq!(dropped(Api::Chat, r#"{"thinking":{"type":"adaptive"}}"#).unwrap(), adaptive);
    assert_eq!(dropped(Api::Chat, "{}"), None);
    assert_eq!(dropped(Api::Messages, r#"{"thinking":{"type":"disabled"}}"#), None);
    assert_eq!(dropped(Api::Messages, &adaptive), None);
}

#[test]
fn odd_but_well_formed_requests_are_read_as_far_as_they_can_be() {
    let turns = |api, body: &str| parse(api, body.as_bytes()).unwrap().history.turns.len();
    assert_eq!(turns(Api::Responses, r#"{"input":"hi"}"#), 1);
    assert_eq!(turns(Api::Chat, r#"{"messages":"hi","model":7}"#), 0);
    assert_eq!(
        turns(Api::Chat, r#"{"messages":[{"role":"user","content":"a"},null,{"role":7}]}"#),
        1
    );
    assert_eq!(parse(Api::Chat, br#"{"model":"a","mod\u0065l":"b"}"#).unwrap().model, "b");
}

#[test]
fn an_image_is_not_estimated_by_its_base64_length() {
    let image = "A".repeat(4_000_000);
    for body in [
        format!(r#"{{"url":"data:image/png;base64,{image}"}}"#),
        format!(r#"{{"data": "{image}"}}"#),
    ] {
        let tokens = parse(Api::Chat, body.as_bytes()).unwrap().estimated_input_tokens();
        assert!((1500..1520).contains(&tokens), "{tokens}");
    }
}

#[test]
fn only_brackets_outside_strings_count_as_nesting() {
    let nested = |depth: usize| {
        format!(
            r#"{{"s":"\\","t":"\"{}","a":{}{}}}"#,
            "[".repeat(600),
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert!(parse(Api::Chat, nested(511).as_bytes()).is_ok());
    assert!(matches!(parse(Api::Chat, nested(512).as_bytes()), Err(MalformedBody::TooDeep)));
}
