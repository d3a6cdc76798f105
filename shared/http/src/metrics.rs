//! The part of a log line from which CloudWatch takes counts, in its embedded metric format.

use serde::{Serialize, Serializer};

/// The names of the things that one request counts once.
#[derive(Clone, Copy)]
pub(crate) struct Counts(pub [Option<&'static str>; 4]);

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
    metrics: Counts,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Definition {
    name: &'static str,
    unit: &'static str,
}

impl Counts {
    fn names(self) -> impl Iterator<Item = &'static str> {
        self.0.into_iter().flatten()
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.names().map(|name| (name, 1)))
    }
}

impl<'a> Metadata<'a> {
    pub fn new(namespace: &'a str, metrics: Counts, unix_millis: u64) -> Self {
        let directive = Directive { namespace, dimensions: [["route"]], metrics };
        Self { timestamp: unix_millis, cloud_watch_metrics: [directive] }
    }
}

fn definitions<S: Serializer>(counts: &Counts, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(counts.names().map(|name| Definition { name, unit: "Count" }))
}
