//! What must hold for any input. The targets in `fuzz/` call these, and so do the tests.

use std::sync::LazyLock;

use bytes::Bytes;
use serde_json::Value;

use crate::agents::Dialogue;
use crate::rules::{Notes, RuleOptions, Rules, TriggerCache, Verdict};
use crate::translate::{self, CallIdentity, Provider, Translation};
use crate::wire::{
    ClientProtocol, DIALECTS, Endpoint, Event, EventStream, Json, Payload, PayloadVariant,
    Protocols, Quirks, Request, Tokens, WholeAnswer, read_whole,
};

const EVENT_LIMIT: usize = 2000;

/// The first byte picks the dialect and further choices, and the rest is the input.
fn split(data: &[u8]) -> Option<(&'static Endpoint, usize, &[u8])> {
    let (first, input) = data.split_first()?;
    let path = ["chat/completions", "responses", "messages"][usize::from(first % 3)];
    Some((Endpoint::at(path)?, usize::from(first / 3), input))
}

/// A stream gives the same output, usage and end wherever its reads fall, and the output is made of
/// its own bytes in order.
pub fn sse_scanner(data: &[u8]) {
    let Some((endpoint, choice, input)) = split(data) else { return };
    let hides_usage = choice % 2 == 1;
    let play = |read_len: usize| {
        let client = ClientProtocol { dialect: endpoint.dialect, quirks: Quirks::default() };
        let mut stream = EventStream::new(Protocols::native(client), hides_usage, EVENT_LIMIT);
        for read in input.chunks(read_len) {
            stream.feed(read);
            assert!(stream.buffered_len() - stream.ready_len() <= EVENT_LIMIT);
        }
        stream.close();
        (
            stream.take_ready(),
            stream.progress().usage(Tokens::default()),
            stream.has_begun(),
            stream.end().cloned(),
        )
    };
    let at_once = play(usize::MAX);
    assert_eq!(play(1 + choice / 2), at_once);
    assert!(hides_usage || input.starts_with(at_once.0.trim_ascii_end()));

    if let Some(answer) = endpoint.assemble.and_then(|assemble| assemble(&at_once.0)) {
        read_whole(endpoint.dialect, &answer);
    }
    read_whole(endpoint.dialect, input);
}

static CACHE: LazyLock<TriggerCache> = LazyLock::new(TriggerCache::new);
static RULES: LazyLock<Rules> = LazyLock::new(Rules::default);

/// The reader takes every object that `serde_json` takes, and agrees with it on what it reads.
pub fn request_reader(data: &[u8]) {
    let Some((endpoint, _, input)) = split(data) else { return };
    let request = Request::parse(endpoint, input);
    if let Ok(request) = &request {
        request.requested_usage();
        request.unfit_for_shared_key();
        let dialogue = Dialogue::read(&request.history, None);
        let (verdicts, evidence) = RULES.evaluate(&dialogue, &RuleOptions::default(), None);
        let (quick, _) = RULES.evaluate(&dialogue, &RuleOptions::default(), Some(&CACHE));
        assert!(
            verdicts.iter().map(Verdict::text).eq(quick.iter().map(Verdict::text)),
            "the cache changed a note"
        );
        Notes::of(&verdicts, &dialogue);
        evidence.findings().for_each(drop);
    }
    match (serde_json::from_slice(input), request) {
        (Ok(Value::Object(expected)), Ok(request)) => {
            let model = expected.get("model").and_then(Value::as_str).unwrap_or_default();
            assert!(
                model == request.model || (model.len() > 256 && model.starts_with(&request.model))
            );
            assert_eq!(request.streamed, expected.get("stream") == Some(&Value::Bool(true)));
        }
        (Ok(expected), request) => assert!(!expected.is_object() && request.is_err()),
        (Err(_), _) => {}
    }
}

/// With every edit at once the body stays JSON, each text gains its note and nothing else, and
/// no other member changes.
pub fn splice(data: &[u8]) {
    const NOTE: &str = "[\"\\\n\u{e000}]";

    let Some((endpoint, choice, input)) = split(data) else { return };
    let body = Bytes::copy_from_slice(input);
    let Ok(request) = Request::parse(endpoint, &body) else { return };
    let texts = || request.history.turns.iter().flat_map(|turn| &turn.texts);
    let place = |text: &str| choice % (text.chars().count() + 1);
    let notes = texts().map(|text| text.insert(place(&text.unescape()), NOTE)).collect();
    let variant = PayloadVariant {
        model: Some("\"other\""),
        omits_usage_option: false,
        as_stream: true,
        drops_thinking: true,
    };
    let edited = Payload::new(&body, &request, notes).pieces(variant).concat();

    let reread = Request::parse(endpoint, &edited);
    assert!(reread.is_ok(), "the edits broke the JSON");
    let actual =
        reread.iter().flat_map(|request| &request.history.turns).flat_map(|turn| &turn.texts);
    let expected = texts().map(|text| {
        let mut chars: Vec<char> = text.unescape().chars().collect();
        let at = place(&text.unescape());
        chars.splice(at..at, NOTE.chars());
        String::from_iter(chars)
    });
    assert!(actual.map(|text| text.unescape().into_owned()).eq(expected));

    let untouched = |document: &[u8]| {
        let mut members: serde_json::Map<_, _> = serde_json::from_slice(document).ok()?;
        let edited =
            ["model", "stream", "stream_options", "thinking", endpoint.dialect.history_key()];
        members.retain(|key, _| !edited.contains(&key.as_str()));
        Some(members)
    };
    assert!(untouched(input).is_none_or(|before| untouched(&edited) == Some(before)));
}

/// As a request, the input is refused or becomes one that parses. As an answer, it becomes JSON, or
/// events of JSON, and the same wherever its reads fall.
pub fn translation(data: &[u8]) {
    let Some((endpoint, choice, input)) = split(data) else { return };
    let other = DIALECTS.into_iter().filter(|it| *it != endpoint.dialect).nth(choice % 2);
    let Some(other) = other.map(Endpoint::main_of) else { return };

    if let (Ok(_), Ok(body)) = (Request::parse(endpoint, input), str::from_utf8(input)) {
        let provider = Provider::new(other.dialect, "", ["m", "mistral", "gemini"][choice / 2 % 3]);
        let translated = Translation::of_request(endpoint, body, &provider).ok().map(|it| it.0);
        let written =
            translated.into_iter().chain(translate::without_envelopes(endpoint.dialect, body));
        written.for_each(|body| assert!(is_json(&body)));
    }
    translate_answer(other, endpoint, input, 1 + choice / 2);
}

fn translate_answer(client: &Endpoint, upstream: &Endpoint, answer: &[u8], read_len: usize) {
    let request =
        r#"{"stream": true, "tools": [{"type": "custom", "name": "f", "custom": {"name": "f"}}]}"#;
    let provider = Provider::new(upstream.dialect, "", "m");
    let Ok((_, translation)) = Translation::of_request(client, request, &provider) else { return };
    let translator =
        || translation.answer_translator(CallIdentity { id: "1", estimated_input_tokens: 1 });

    let play = |read_len: usize| {
        let client = ClientProtocol { dialect: client.dialect, quirks: Quirks::default() };
        let stream =
            EventStream::new(Protocols { client, upstream: upstream.dialect }, false, EVENT_LIMIT);
        let mut stream = stream.with_translator(Some(Box::new(translator())));
        answer.chunks(read_len).for_each(|read| stream.feed(read));
        stream.close();
        (stream.events(), stream.end().cloned(), stream.take_ready())
    };
    let (count, end, mut events) = play(usize::MAX);
    // The bytes hold the time.
    let (count_in_pieces, end_in_pieces, _) = play(read_len);
    assert_eq!((count, end), (count_in_pieces, end_in_pieces));

    if let WholeAnswer::Good(mut progress) = read_whole(upstream.dialect, answer) {
        events.extend(translator().translate_whole(answer, &mut progress).unwrap_or_default());
    }
    for frame in String::from_utf8_lossy(&events).split_terminator("\n\n") {
        let data = Event::parse(frame).map(|event| event.data).unwrap_or_default();
        assert!(data == "[DONE]" || is_json(data.as_bytes()), "{frame}");
    }
}

fn is_json(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).ok().and_then(Json::parse).is_some()
}
