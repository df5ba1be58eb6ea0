//! For random histories and questions, every grouping matches a sum made here, before and after pruning.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::support::*;

const QUARTER: i64 = 15 * 60 * 1000;
const DAY: i64 = 96 * QUARTER;
const GROUPS: [&str; 9] =
    ["session", "model", "upstream", "key", "owner", "day", "month", "tag:team", "tag:a.b"];
const ZONES: [&str; 4] = ["UTC", "Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe"];

struct Call {
    at: i64,
    labels: BTreeMap<&'static str, &'static str>,
    cost: Option<i64>,
    is_estimated: bool,
    possibly_billed: Option<i64>,
}

#[derive(Debug)]
struct Question {
    by: Vec<&'static str>,
    filter: Option<(&'static str, &'static str)>,
    bounds: [i64; 2],
    zone: &'static str,
}

/// Calls, cost, possibly billed, unpriced calls and estimated calls, by labels.
type Sums = BTreeMap<Vec<String>, [i64; 5]>;

impl Call {
    fn random(random: &mut Rng, moments: &[i64]) -> Self {
        let choices: [(_, &[_]); 6] = [
            ("session", &["s", "t", "u"]),
            ("owner", &["local", "alice", "bob", "credential-1"]),
            ("model", &["m", "n"]),
            ("upstream", &["a", "b"]),
            ("team", &["", "infra", "web"]),
            ("a.b", &["", "x"]),
        ];
        Self {
            at: random.choice(moments).unwrap()
                + random.choice([-1, 0, 1, 60_000, -600_000]).unwrap(),
            labels: choices.map(|(name, values)| (name, *random.choice(values).unwrap())).into(),
            cost: (random.u8(..10) > 0).then(|| random.i64(0..9_000_000_000)),
            is_estimated: random.bool(),
            possibly_billed: (random.u8(..10) > 0).then(|| random.i64(-999..999).max(0)),
        }
    }

    fn row(&self, id: usize) -> String {
        let Self { at, labels, cost, is_estimated, possibly_billed } = self;
        let tags: BTreeMap<_, _> = ["team", "a.b"]
            .map(|name| (name, labels[name]))
            .into_iter()
            .filter(|(_, it)| !it.is_empty())
            .collect();
        let [owner, session, model, upstream] =
            ["owner", "session", "model", "upstream"].map(|name| labels[name]);
        let [tags, cost, possibly_billed] = [json!(tags), json!(cost), json!(possibly_billed)];
        format!(
            "('{id}', {at}, '{owner}', '{session}', '{tags}', '{model}', '{upstream}', {cost}, {is_estimated}, {possibly_billed})"
        )
    }

    fn label(&self, group: &str, zone: &str) -> String {
        let day = || {
            TimeZone::get(zone)
                .unwrap()
                .to_datetime(Timestamp::from_millisecond(self.at).unwrap())
                .date()
                .to_string()
        };
        match (group, group.strip_prefix("tag:").map(|name| self.labels[name])) {
            ("day", _) => day(),
            ("month", _) => day()[..7].to_owned(),
            ("key", _) if matches!(self.labels["owner"], "alice" | "bob") => {
                self.labels["owner"].to_owned()
            }
            ("key", _) => "(no key)".to_owned(),
            (_, Some("")) => "(untagged)".to_owned(),
            (_, tag) => tag.unwrap_or_else(|| self.labels[group]).to_owned(),
        }
    }
}

impl Question {
    fn random(random: &mut Rng, moments: &[i64]) -> Self {
        let mut bounds = [0, 1].map(|late| random.choice(moments).unwrap() + late);
        bounds.sort_unstable();
        let filters =
            [None, None, Some(("model", "m")), Some(("owner", "alice")), Some(("team", "web"))];
        Self {
            by: (0..random.usize(1..=3)).map(|_| random.choice(GROUPS).unwrap()).collect(),
            filter: random.choice(filters).unwrap(),
            bounds: if random.u8(..4) == 0 { [0, 99_999 * DAY] } else { bounds },
            zone: random.choice(ZONES).unwrap(),
        }
    }

    /// Gives the bounds that the report says it took.
    async fn check(&self, gateway: &Gateway, calls: &[Call]) -> [i64; 2] {
        let [since, until] = self.bounds.map(|bound| Timestamp::from_millisecond(bound).unwrap());
        let filter = self.filter.map_or(String::new(), |(name, value)| {
            format!("&{}={value}", name.replace("team", "tag=team"))
        });
        let query = format!(
            "by={}&since={since}&until={until}&tz={}{filter}",
            self.by.join(","),
            self.zone
        );
        let report = gateway.get(&format!("/admin/api/spend?{query}")).ask().await.json();
        let taken = ["since", "until"]
            .map(|it| report[it].as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond());

        let mut expected = Sums::from([(Vec::new(), [0; 5])]);
        let fits = |call: &&Call| {
            (taken[0]..taken[1]).contains(&call.at)
                && self.filter.is_none_or(|(name, value)| call.labels[name] == value)
        };
        for call in calls.iter().filter(fits) {
            let sums = [
                1,
                call.cost.unwrap_or(0),
                call.possibly_billed.unwrap_or(0),
                call.cost.is_none().into(),
                call.is_estimated.into(),
            ];
            add(
                &mut expected,
                self.by.iter().map(|group| call.label(group, self.zone)).collect(),
                sums,
            );
            add(&mut expected, Vec::new(), sums);
        }
        let mut reported = Sums::new();
        for row in report["rows"].as_array().unwrap().iter().chain([&report["total"]]) {
            let count = |name: &str| row[name].as_i64().unwrap();
            let sums = [
                count("requests"),
                nanos(&row["cost_usd"]),
                nanos(&row["possibly_billed_usd"]),
                count("unpriced_requests"),
                count("estimated_requests"),
            ];
            assert_eq!(row["tokens"]["output"], 100 * sums[0]);
            add(
                &mut reported,
                self.by.iter().filter_map(|group| Some(row[group].as_str()?.to_owned())).collect(),
                sums,
            );
        }
        assert_eq!(reported, expected, "{query}");
        taken
    }
}

fn add(all: &mut Sums, labels: Vec<String>, sums: [i64; 5]) {
    all.entry(labels).or_default().iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
}

#[tokio::test]
async fn every_grouping_sums_to_the_total_before_and_after_pruning() {
    for seed in 0..3 {
        let (random, now) = (&mut Rng::with_seed(seed), Timestamp::now().as_millisecond());
        // Calls and bounds crowd round the same moments, a third of which begin a quarter hour.
        let moment = |_| {
            now / DAY * DAY - random.i64(1..400 * 96) * QUARTER
                + random.i64(-QUARTER / 2..QUARTER).max(0)
        };
        let moments: Vec<i64> = (0..30).map(moment).collect();
        let calls: Vec<Call> = (0..1500).map(|_| Call::random(random, &moments)).collect();
        let questions: Vec<Question> =
            (0..40).map(|_| Question::random(random, &moments)).collect();
        let (mut gateway, upstream) = rig([]).await;
        gateway.home.keys("create alice").await;
        let rows: Vec<String> = calls.iter().enumerate().map(|(id, call)| call.row(id)).collect();
        let columns = "id, started_at, owner, session, tags, model, upstream, cost, estimated, possibly_billed";
        let query =
            format!("WITH calls ({columns}) AS (VALUES {}) SELECT * FROM calls", rows.join(","));
        history::insert(&gateway.home, &query);

        for question in &questions {
            assert_eq!(question.check(&gateway, &calls).await, question.bounds);
        }
        gateway.stop().await;
        gateway.home.write("config.toml", "retention.requests = \"30d\"");
        let gateway = gateway.home.serve(&upstream.url()).await;
        eventually("pruning", async || gateway.log().contains("pruned")).await;

        let kept = gateway.home.spend("--requests").await["requests"].as_array().unwrap().len();
        assert_eq!(kept, calls.iter().filter(|call| call.at > now - 30 * DAY).count());
        for question in &questions {
            for (taken, asked) in
                question.check(&gateway, &calls).await.into_iter().zip(question.bounds)
            {
                assert!(
                    taken == asked
                        || (taken == asked / QUARTER * QUARTER && taken < now - 30 * DAY),
                    "{question:?}"
                );
            }
        }
    }
}
