use longrein_core::Wire;
use serde_json::json;

use crate::client::{Answer, CHAT, post, start};

/// Where one API's stream holds each thing.
struct Shape {
    wire: Wire,
    path: &'static str,
    text: &'static str,
    whole_text: &'static str,
    /// What marks a finished answer, a token limit and a refusal.
    stops: [&'static str; 3],
    usage: &'static str,
}

const SHAPES: [Shape; 4] = [
    Shape {
        wire: Wire::ChatCompletions,
        path: CHAT,
        text: "/choices/0/delta/content",
        whole_text: "/choices/0/message/content",
        stops: ["\"stop\"", "\"length\"", "\"content_filter\""],
        usage: "completion_tokens",
    },
    Shape {
        wire: Wire::Messages,
        path: "/v1/messages?beta=true",
        text: "/delta/text",
        whole_text: "/content/0/text",
        stops: ["\"end_turn\"", "\"max_tokens\"", "\"refusal\""],
        usage: "output_tokens",
    },
    Shape {
        wire: Wire::Responses,
        path: "/v1/responses",
        text: "/delta",
        whole_text: "/output/0/content/0/text",
        stops: ["response.completed", "\"max_output_tokens\"", "\"content_filter\""],
        usage: "output_tokens",
    },
    Shape {
        wire: Wire::GenerateContent,
        path: "/v1beta/models/m:streamGenerateContent?alt=sse",
        text: "/candidates/0/content/parts/0/text",
        whole_text: "/candidates/0/content/parts/0/text",
        stops: ["\"STOP\"", "\"MAX_TOKENS\"", "\"SAFETY\""],
        usage: "candidatesTokenCount",
    },
];

const TEXT: &str = "Grüße, 世界! This takes several pieces.";

async fn play(shape: &Shape, step: &str, stream: bool) -> Answer {
    let path = if stream { shape.path.into() } else { shape.path.replace("streamG", "g") };
    post(&start(shape.wire, &format!("{{ {step} }}")), &path, json!({"stream": stream})).await
}

#[tokio::test]
async fn each_ending_shows_in_each_api() {
    for shape in &SHAPES {
        for (fault, stop, usage, complete) in [
            ("times = 1", Some(0), true, true),
            ("fail = 'no-usage'", Some(0), false, true),
            ("fail = 'token-limit'", Some(1), true, true),
            ("fail = 'refusal'", Some(2), true, true),
            ("fail = 'cut'", None, false, true),
            ("fail = 'cut-after-block'", None, false, true),
            ("fail = 'drop'", None, false, false),
            ("fail = 'stall'", None, false, false),
        ] {
            let answer = play(shape, &format!("say = '{TEXT}', {fault}"), true).await;
            let case = format!("{:?}, {fault}: {}", shape.wire, answer.body);
            let stops: Vec<_> =
                (0..3).filter(|&at| answer.body.contains(shape.stops[at])).collect();
            assert_eq!(stops, Vec::from_iter(stop), "{case}");
            assert_eq!(answer.joined(shape.text), TEXT, "{case}");
            assert!(answer.values().len() > 3, "{case}");
            assert_eq!(answer.complete, complete, "{case}");
            let counted = format!("\"{}\":{}", shape.usage, TEXT.len() / 4 + 1);
            assert_eq!(answer.body.contains(&counted), usage, "{case}");
        }
    }
}

#[tokio::test]
async fn an_answer_that_is_not_streamed_is_whole_or_unreadable() {
    for shape in &SHAPES {
        let whole = play(shape, &format!("say = '{TEXT}'"), false).await;
        assert_eq!(whole.joined(shape.whole_text), TEXT);
        let cut = play(shape, &format!("say = '{TEXT}', fail = 'cut'"), false).await;
        assert!(!cut.body.is_empty() && cut.values().is_empty(), "{cut:?}");
    }
}

#[tokio::test]
async fn a_cut_never_delivers_a_whole_call_and_a_cut_after_a_block_does() {
    for shape in &SHAPES {
        for (fault, arrives) in [("cut", false), ("cut-after-block", true)] {
            let step = format!("shell = 'echo one two three END', fail = '{fault}'");
            let answer = play(shape, &step, true).await;
            assert_eq!(answer.body.contains("END"), arrives, "{answer:?}");
        }
    }
}

#[tokio::test]
async fn errors_carry_their_status_message_and_wait() {
    for shape in &SHAPES {
        let answer = play(shape, "fail = 429, say = 'Slow.', retry-after = '1500ms'", true).await;
        assert_eq!((answer.status, answer.joined("/error/message").as_str()), (429, "Slow."));
        assert!(answer.head.contains("retry-after: 2\r\n"));
        assert!(!play(shape, "fail = 500", true).await.head.contains("retry-after"));
    }
}

#[tokio::test]
async fn each_api_has_its_own_words() {
    let [chat, messages, responses, gemini] = &SHAPES;
    let (thought, declined) = ("think = 'Hm.'", "say = 'No.', fail = 'refusal-text'");
    let (patch, full) = ("tool = { name = 'p', input = 'a patch' }", "fail = 'context-full'");
    for (shape, step, pointer, expected) in [
        (chat, thought, "/choices/0/delta/reasoning_content", "Hm."),
        (chat, declined, "/choices/0/delta/refusal", "No."),
        (chat, patch, "/choices/0/delta/tool_calls/0/custom/input", "a patch"),
        (chat, "shell = 'ls'", "/choices/0/finish_reason", "tool_calls"),
        (chat, "fail = 'empty'", "/choices/0/finish_reason", "stop"),
        (chat, "fail = 429", "/error/message", "Rate limit reached."),
        (chat, full, "/error/code", "context_length_exceeded"),
        (messages, thought, "/delta/thinking", "Hm."),
        (messages, "shell = 'ls'", "/delta/partial_json", r#"{"line":"ls"}"#),
        (messages, "say = 'a', fail = 'pause'", "/delta/stop_reason", "pause_turn"),
        (messages, "fail = 401", "/error/type", "authentication_error"),
        (responses, thought, "/item/summary/0/text", "Hm."),
        (responses, declined, "/item/content/0/refusal", "No."),
        (responses, patch, "/item/input", "a patch"),
        (responses, "shell = 'ls'", "/item/arguments", r#"{"line":"ls"}"#),
        (responses, full, "/response/error/code", "context_length_exceeded"),
        (gemini, "shell = 'ls'", "/candidates/0/content/parts/0/functionCall/args/line", "ls"),
        (gemini, "fail = 'empty'", "/modelVersion", "m"),
    ] {
        assert_eq!(play(shape, step, true).await.joined(pointer), expected, "{step}");
    }
}
