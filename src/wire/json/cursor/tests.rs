use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde::de::IgnoredAny;

use crate::wire::json::{Json, read_object};

/// Its parts fall at every place in a block.
fn string() -> impl Strategy<Value = String> {
    let escapes = vec![r#"\""#, r"\\", r"\n", r"\t", r"\/", r"\b", r"\u00e9", r"\ud83d", "é", "n"];
    let part = prop_oneof![select(escapes).prop_map(str::to_owned), "[a-z ]{0,70}"];
    prop::collection::vec(part, 0..8).prop_map(|parts| format!("\"{}\"", parts.concat()))
}

fn document() -> impl Strategy<Value = String> {
    let scalars = vec!["null", "true", "false", "0", "-0.5", "12e3", "1.25E-7", "90"];
    let leaf = prop_oneof![string(), select(scalars).prop_map(str::to_owned)];
    leaf.prop_recursive(4, 12, 3, |value| {
        let member = (string(), value.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            prop::collection::vec(value, 0..3).prop_map(|items| format!("[{}]", items.join(","))),
            prop::collection::vec(member, 0..3).prop_map(|all| format!("{{{}\n}}", all.join(", "))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_document_is_well_formed_just_when_serde_json_says_so(
        document in document(),
        (place, removed, put) in (any::<Index>(), 0..2_usize, r#"[\]\[{}",:\\0.eux\n -]?"#),
    ) {
        prop_assert_eq!(Json::parse(&document).map(Json::raw), Some(&*document));

        let (before, after) = document.split_at(document.floor_char_boundary(place.index(document.len())));
        let changed = format!("{before}{put}{}", after.chars().skip(removed).collect::<String>());
        let is_json = serde_json::from_str::<IgnoredAny>(&changed).is_ok();
        prop_assert_eq!(Json::parse(&changed).is_some(), is_json, "{}", &changed);
        let is_object = is_json && changed.trim_start().starts_with('{');
        prop_assert_eq!(read_object(&changed, []).is_some(), is_object, "{}", &changed);
    }
}
