use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::internals::Api;
use crate::wire::{ClientProtocol, Endpoint, Protocols, Quirks, Tokens};

/// What a stream passed on, and what was read from it.
#[derive(Debug, PartialEq)]
struct Outcome {
    sent: Vec<u8>,
    progress: AnswerProgress,
    has_begun: bool,
    end: Option<StreamEnd>,
}

fn run_stream<'r>(
    api: Api,
    hides_usage: bool,
    reads: impl IntoIterator<Item = &'r [u8]>,
) -> Outcome {
    let client = ClientProtocol {
        dialect: Endpoint::at(api.path()).unwrap().dialect,
        quirks: Quirks::default(),
    };
    let mut stream = EventStream::new(Protocols::native(client), hides_usage, 700);
    let mut sent = Vec::new();
    for read in reads {
        stream.feed(read);
        sent.extend(stream.take_ready());
    }
    stream.close();
    sent.extend(stream.take_ready());
    Outcome {
        sent,
        has_begun: stream.has_begun(),
        end: stream.end().cloned(),
        progress: stream.progress,
    }
}

fn any_stream() -> impl Strategy<Value = (Api, String)> {
    let texts = prop::collection::vec("[a-z €😀\"\\\\\n]{0,12}", 0..5);
    (select(&Api::ALL), texts, 0..6, select(&["\n", "\r\n", "\r"])).prop_map(
        |(api, texts, ending, line_end)| {
            let deltas: String = texts.iter().map(|text| api.delta(text) + ": ping\n\n").collect();
            let ending = match ending {
                0 => api.error_event("server_error", "no") + "data: [DONE]\n\n",
                1 => api.delta(&"x".repeat(700)) + &api.ending(""),
                2 => "data: {\"half".to_owned(),
                3 => api.ending("") + ": after\n\n",
                _ => api.ending(""),
            };
            (api, (api.opening() + &deltas + &ending).replace('\n', line_end))
        },
    )
}

/// The members of deltas of each kind.
const DELTAS: [(Api, &str); 9] = [
    (Api::Chat, r#""choices":[{"delta":{"content":PIECE}}],"obfuscation":PADDING"#),
    (Api::Chat, r#""choices":[{"delta":{"content":"","reasoning_content":PIECE}}]"#),
    (Api::Chat, r#""choices":[{"delta":{"reasoning":PIECE,"reasoning_content":"ab"}}]"#),
    (Api::Chat, r#""choices":[{"delta":{"tool_calls":[{"function":{"arguments":PIECE}}]}}]"#),
    (Api::Messages, r#""type":"content_block_delta","delta":{"text":PIECE}"#),
    (
        Api::Messages,
        r#""type":"content_block_delta","delta":{"partial_json":PIECE,"obfuscation":PADDING}"#,
    ),
    (
        Api::Responses,
        r#""type":"response.output_text.delta","delta":PIECE,"sequence_number":PADDING"#,
    ),
    (
        Api::Responses,
        r#""sequence_number":PADDING,"type":"response.output_text.delta","delta":PIECE"#,
    ),
    (
        Api::Responses,
        r#""type":"response.function_call_arguments.delta","obfuscation":PADDING,"delta":PIECE"#,
    ),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn where_the_reads_fall_changes_neither_output_nor_usage(
        (api, stream) in any_stream(),
        hides_usage: bool,
        cuts in prop::collection::vec(any::<Index>(), 1..6),
    ) {
        let stream = stream.as_bytes();
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(stream.len())).chain([0, stream.len()]).collect();
        cuts.sort_unstable();
        let at_once = run_stream(api, hides_usage, [stream]);
        prop_assert_eq!(&run_stream(api, hides_usage, cuts.windows(2).map(|cut| &stream[cut[0]..cut[1]])), &at_once);
        prop_assert_eq!(&run_stream(api, hides_usage, stream.chunks(1)), &at_once);
    }

    #[test]
    fn events_that_are_alike_mean_what_they_would_if_each_were_parsed(
        (api, shape) in select(&DELTAS),
        strings in prop::collection::vec((
            select(&[
                r#""a""#, r#""b c""#, r#""m""#, r#""content""#, r#""""#, r#""\n€""#, r#""\ud83d""#, "null", r#" "a""#, "12",
                r#""a","text":"b""#, r#""a"},"error":{"message":"no""#, r#""a\""#, "\"a\n\"", r#""\"obfuscation\":1}""#,
            ]),
            select(&[r#""x""#, r#""x""#, r#""yz""#, "7", "07", r#""""#, r#""x","error":"no""#, "\"x\n\""]),
            select(&["", "", " ", "   ", "x"]),
        ), 0..16),
    ) {
        let run_with = |mark: fn(usize) -> String| {
            let event = |(index, (piece, padding, spaces)): (usize, &(&str, &str, &str))| {
                let members = shape.replace("PIECE", piece).replace("PADDING", padding);
                format!("{}data: {{{members}{spaces}}}\n\n", mark(index))
            };
            let stream = api.opening() + &strings.iter().enumerate().map(event).collect::<String>() + &api.ending("");
            Outcome { sent: Vec::new(), ..run_stream(api, false, [stream.as_bytes()]) }
        };
        prop_assert_eq!(run_with(|_| String::new()), run_with(|index| format!("id: {index}\n")));
    }
}

#[test]
fn a_whole_stream_split_at_every_byte_passes_unchanged_with_its_usage() {
    for api in Api::ALL {
        let stream = api.answer_body("€ 😀", true).replace('\n', "\r\n").into_bytes();
        for at in 0..stream.len() {
            let outcome = run_stream(api, false, [&stream[..at], &stream[at..]]);
            let (usage, estimated) = outcome.progress.usage(Tokens::default());
            assert_eq!(outcome.sent, stream);
            assert_eq!((usage.tokens.input, usage.tokens.output, estimated), (1000, 100, false));
        }
    }
}

#[test]
fn a_stream_cut_at_any_byte_before_its_ending_is_not_whole() {
    for api in Api::ALL {
        let stream = api.answer_body("hi", true);
        let whole_from = match api {
            Api::Chat => {
                stream.find("\"stop\"").map(|at| at + stream[at..].find("\n\n").unwrap()).unwrap()
            }
            Api::Responses => stream.len() - 2,
            Api::Messages => stream.find("event: message_stop").unwrap(),
        };
        for len in 0..=stream.len() {
            let outcome = run_stream(api, false, [&stream.as_bytes()[..len]]);
            let expected = if len >= whole_from { StreamEnd::Whole } else { StreamEnd::Cut };
            assert_eq!(outcome.end, Some(expected), "{api:?} cut at {len}");
            if api == Api::Messages && len >= whole_from {
                assert_eq!(outcome.sent.trim_ascii_end(), stream.trim_end().as_bytes());
            }
            assert!(
                outcome.sent.is_empty()
                    || outcome.sent.ends_with(b"\n\n")
                    || outcome.sent.trim_ascii_end().ends_with(b"[DONE]")
            );
        }
    }
}

#[test]
fn text_reasoning_and_tool_calls_begin_an_answer_and_opening_events_do_not() {
    let cases = [
        (Api::Chat, r#"{"choices":[{"delta":{"reasoning_content":"hm"}}]}"#, true),
        (Api::Chat, r#"{"choices":[{"delta":{"reasoning":"hm"}}]}"#, true),
        (Api::Chat, r#"{"choices":[{"delta":{"tool_calls":[{"id":"c"}]}}]}"#, true),
        (Api::Chat, r#"{"choices":[{"text":"a"}]}"#, true),
        (Api::Chat, r#"{"choices":[{"delta":{},"finish_reason":"length"}]}"#, true),
        (
            Api::Chat,
            r#"{"choices":[{"delta":{"content":null,"tool_calls":[]}}],"error":null}"#,
            false,
        ),
        (Api::Chat, r#"{"choices":[],"prompt_filter_results":[{}]}"#, false),
        (Api::Responses, r#"{"type":"response.reasoning_summary_text.delta","delta":"hm"}"#, true),
        (Api::Responses, r#"{"type":"response.function_call_arguments.delta","delta":"{"}"#, true),
        (
            Api::Responses,
            r#"{"type":"response.incomplete","response":{"status":"incomplete"}}"#,
            true,
        ),
        (Api::Responses, r#"{"type":"keepalive"}"#, false),
        (Api::Messages, r#"{"type":"content_block_delta","delta":{"thinking":"hm"}}"#, true),
        (Api::Messages, r#"{"type":"content_block_delta","delta":{"partial_json":"{"}}"#, true),
        (Api::Messages, r#"{"type":"content_block_delta","delta":{"text":""}}"#, false),
    ];
    for (api, data, begins) in cases {
        let stream = format!("{}data: {data}\n\n", api.opening());
        assert_eq!(run_stream(api, false, [stream.as_bytes()]).has_begun, begins, "{data}");
    }
}

#[test]
fn a_chat_stream_is_whole_only_when_every_choice_has_finished() {
    let first = "data: {\"choices\":[{\"index\":1,\"delta\":{\"content\":\"b\"}},{\"index\":0,\"finish_reason\":\"stop\"}]}\n\n";
    let second = "data: {\"choices\":[{\"index\":1,\"finish_reason\":\"stop\"}]}\n\n";
    assert_eq!(run_stream(Api::Chat, false, [first.as_bytes()]).end, Some(StreamEnd::Cut));
    assert_eq!(
        run_stream(Api::Chat, false, [first.as_bytes(), second.as_bytes()]).end,
        Some(StreamEnd::Whole)
    );
}

#[test]
fn only_a_chunk_with_nothing_but_usage_is_hidden() {
    let finish = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n";
    let cases = [
        (finish, "[]", true),
        (finish, r#"[{"index":0,"delta":{}}]"#, true),
        (finish, r#"[{"delta":{"role":"assistant","content":""},"finish_reason":"stop"}]"#, true),
        ("", r#"[{"delta":{},"finish_reason":"stop"}]"#, false),
        ("", r#"[{"delta":{"content":"a"}}]"#, false),
        ("", r#"[{"delta":{"role":"assistant"}}]"#, false),
        ("", r#"[{"delta":{"reasoning_details":[{"data":"x"}]}}]"#, false),
    ];
    for (before, choices, is_hidden) in cases {
        let stream = format!(
            "{before}data: {{\"choices\":{choices},\"usage\":{{\"prompt_tokens\":7}}}}\n\n"
        );
        let outcome = run_stream(Api::Chat, true, [stream.as_bytes()]);
        assert_eq!(outcome.sent, if is_hidden { before } else { &stream }.as_bytes(), "{choices}");
        assert_eq!(outcome.progress.usage(Tokens::default()).0.tokens.input, 7);
    }
}

#[test]
fn an_opening_count_that_content_has_followed_is_not_final() {
    let opening =
        "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":1000,\"completion_tokens\":1}}\n\n";
    let finish = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n";
    let stream = [opening, &Api::Chat.delta(&"a".repeat(400)), finish].concat();
    let (usage, estimated) =
        run_stream(Api::Chat, false, [stream.as_bytes()]).progress.usage(Tokens::default());
    assert_eq!((usage.tokens.input, usage.tokens.output, estimated), (1000, 100, true));
}
