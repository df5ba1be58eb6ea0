use super::*;

fn frames(stream: &str, limit: usize) -> Result<Vec<String>, EventTooLarge> {
    let mut scanner = EventScanner::new(limit);
    let mut read = stream.as_bytes();
    let mut frames = Vec::new();
    while let Some(frame) = scanner.next(&mut read)? {
        frames.push(String::from_utf8(frame.into()).unwrap());
    }
    Ok(frames)
}

#[test]
fn a_blank_line_of_any_ending_closes_an_event() {
    let events = ["a\n\n", "b\r\n\r\n", "c\r\r", "d\ne\r\n\n", "f\n\r", ": g\n\n"];
    assert_eq!(frames(&(events.concat() + "half\n"), 100).unwrap(), events);
}

#[test]
fn the_limit_is_on_one_event_finished_or_not() {
    assert_eq!(frames("abc\n\nabc\n\n", 5).unwrap().len(), 2);
    assert_eq!(frames("abcd\n\n", 5), Err(EventTooLarge));
    assert_eq!(frames("abcdef", 5), Err(EventTooLarge));
}

#[test]
fn fields_follow_the_sse_rules() {
    let event =
        Event::parse("\u{feff}event:e\r\n: comment\nid: 1\ndata:  a\rdata\ndata:b\n\n").unwrap();
    assert_eq!(event, Event { name: "e", data: " a\n\nb".into() });
    assert_eq!(Event::parse("event: ping\n: data: no\n\n"), None);
}
