//! The part of a log line from which CloudWatch takes counts, in its embedded metric format.

use serde::{Serialize, Serializer};

/// The things that one line counts, by name.
#[derive(Clone, Copy)]
pub(crate) struct Counts<'a>(pub &'a [Option<(&'static str, u64)>]);

/// The `_aws` member, which says that the counts are metrics.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Metadata<'a> {
    timestamp: u64,
    cloud_watch_metrics: [Directive<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Directive<'a> {
    namespace: &'a str,
    dimensions: [[&'static str; 1]; 1],
    #[serde(serialize_with = "definitions")]
    metrics: Counts<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Definition {
    name: &'static str,
    unit: &'static str,
}

impl Serialize for Counts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().flatten().copied())
    }
}

impl<'a> Metadata<'a> {
    pub fn new(namespace: &'a str, metrics: Counts<'a>, unix_millis: u64) -> Self {
        let directive = Directive { namespace, dimensions: [["route"]], metrics };
        Self { timestamp: unix_millis, cloud_watch_metrics: [directive] }
    }
}

fn definitions<S: Serializer>(counts: &Counts<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(counts.0.iter().flatten().map(|&(name, _)| Definition { name, unit: "Count" }))
}
