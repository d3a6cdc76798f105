//! Collects findings by the address of their value, and works out their paths once, at the end.
//!
//! A valid request, which is the common one, thus never pays for building paths.

use serde_json::Value;

use crate::limit::{MAX_ISSUES, compact_len};
use crate::{Issue, IssueCode};

/// Bounds the JSON of a report in which a very long key would stand in every path.
const MAX_REPORT_BYTES: usize = 48_000;
/// Guessing what was meant is slow, so only the first findings get a guess.
const MAX_GUESSES: usize = 12;

pub(crate) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    address: usize,
    missing_member: Option<String>,
    code: IssueCode,
    message: String,
}

#[derive(Debug, Default)]
pub(crate) struct Findings(Vec<Finding>);

impl Findings {
    pub fn add(&mut self, at: &Value, code: IssueCode, message: impl FnOnce() -> String) {
        self.push(at, None, code, message);
    }

    pub fn add_missing(&mut self, object: &Value, member: &str, message: impl FnOnce() -> String) {
        self.push(object, Some(member), IssueCode::RequiredProperty, message);
    }

    fn push(&mut self, at: &Value, member: Option<&str>, code: IssueCode, message: impl FnOnce() -> String) {
        if !self.is_full() {
            let missing_member = member.map(str::to_owned);
            self.0.push(Finding { address: address(at), missing_member, code, message: message() });
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_ISSUES
    }

    pub fn may_guess(&self) -> bool {
        self.0.len() < MAX_GUESSES
    }

    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// A copy of the findings after the first `len`.
    pub fn since(&self, len: usize) -> Self {
        Self(self.0[len..].to_vec())
    }

    pub fn append(&mut self, more: &Self) {
        self.0.extend(more.0.iter().take(MAX_ISSUES.saturating_sub(self.0.len())).cloned());
    }

    /// The findings that lie in `root`, in the order of a walk through it.
    pub fn locate(mut self, root: &Value, pointer: &str) -> Vec<Issue> {
        if self.is_empty() {
            return Vec::new();
        }
        self.0.sort_unstable();
        self.0.dedup();
        let mut walk = Walk { findings: &self.0, path: pointer.to_owned(), issues: Vec::new(), bytes: 0 };
        walk.visit(root);
        walk.issues
    }
}

struct Walk<'a> {
    findings: &'a [Finding],
    path: String,
    issues: Vec<Issue>,
    bytes: usize,
}

impl Walk<'_> {
    fn visit(&mut self, value: &Value) {
        let first = self.findings.partition_point(|finding| finding.address < address(value));
        for finding in self.findings[first..].iter().take_while(|finding| finding.address == address(value)) {
            if self.bytes < MAX_REPORT_BYTES {
                let mut path = self.path.clone();
                finding.missing_member.iter().for_each(|member| push_segment(&mut path, member));
                self.bytes += compact_len(&(&path, &finding.message));
                if self.bytes <= MAX_REPORT_BYTES || self.issues.is_empty() {
                    self.issues.push(Issue::new(path, finding.code, &finding.message));
                }
            }
        }
        match value {
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| self.enter(&at.to_string(), item)),
            Value::Object(members) => members.iter().for_each(|(name, member)| self.enter(name, member)),
            _ => {}
        }
    }

    fn enter(&mut self, segment: &str, child: &Value) {
        if self.issues.len() < self.findings.len() {
            let parent_len = self.path.len();
            push_segment(&mut self.path, segment);
            self.visit(child);
            self.path.truncate(parent_len);
        }
    }
}

/// Appends one step to a JSON Pointer.
pub fn push_segment(pointer: &mut String, segment: &str) {
    pointer.push('/');
    referencing::write_escaped_str(pointer, segment);
}
