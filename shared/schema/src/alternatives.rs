//! `anyOf` and `oneOf`, and the choice of which alternative to explain when none fits.

use serde_json::Value;

use crate::IssueCode;
use crate::assertion::Assertion;
use crate::evaluate::{Evaluated, Evaluator, Tolerance};
use crate::explain;
use crate::limit::Limit;
use crate::node::{Applicator, MAX_HOPS, Node, NodeId};
use crate::types::Types;
use crate::wording::quote;

impl Evaluator<'_, '_> {
    pub fn any_of(&mut self, ids: &[NodeId], value: &Value, seen: &mut Evaluated) -> Result<bool, Limit> {
        let mut passed = false;
        for id in ids {
            passed |= self.attempt(*id, value, seen)?;
            if passed && !seen.is_wanted() {
                break;
            }
        }
        Ok(passed || self.none_fits(ids, value, seen, IssueCode::AnyOfMismatch)?)
    }

    pub fn one_of(&mut self, ids: &[NodeId], value: &Value, seen: &mut Evaluated) -> Result<bool, Limit> {
        let (mut fitting, doubts) = (None, self.doubts);
        for (index, id) in ids.iter().enumerate() {
            if self.attempt(*id, value, seen)?
                && let Some(first) = fitting.replace(index)
            {
                if self.doubts > doubts || self.tolerates(Tolerance::Lenient) {
                    return Ok(true);
                }
                let message =
                    || format!("Exactly one alternative may fit, but oneOf/{first} and oneOf/{index} both do.");
                return Ok(self.fail(value, IssueCode::OneOfMismatch, message));
            }
        }
        Ok(fitting.is_some() || self.none_fits(ids, value, seen, IssueCode::OneOfMismatch)?)
    }

    /// Explains the failure in the plainest terms that are true, and returns `false`.
    fn none_fits(
        &mut self,
        ids: &[NodeId],
        value: &Value,
        seen: &mut Evaluated,
        code: IssueCode,
    ) -> Result<bool, Limit> {
        if !self.wants_errors() {
            return Ok(false);
        }
        self.work.spend(ids.len() * MAX_HOPS)?;
        let graph = self.graph;
        let rules_out = |id: &NodeId| types_of(graph.behind_refs(*id)).filter(|types| !types.admits(value));
        let candidates: Vec<NodeId> = ids.iter().copied().filter(|id| rules_out(id).is_none()).collect();
        let options: Option<Vec<_>> = candidates.iter().map(|id| options_of(graph.behind_refs(*id))).collect();
        match (candidates.as_slice(), options) {
            ([], _) => {
                let types = ids.iter().filter_map(rules_out).fold(Types::default(), Types::with);
                self.fail(value, IssueCode::TypeMismatch, || explain::wrong_type(types, value));
            }
            ([only], _) => _ = self.apply(*only, value, seen)?,
            (_, Some(options)) if !options.iter().copied().flatten().any(|option| option == value) => {
                let (may_guess, numbers) = (self.errors.may_guess(), self.numbers);
                let options = options.iter().copied().flatten();
                self.fail(value, IssueCode::EnumMismatch, || explain::not_among(options, value, numbers, may_guess));
            }
            _ => {
                let (count, closest) = (ids.len(), self.closest(&candidates, value)?);
                self.fail(value, code, || {
                    format!(
                        "{} fits none of the {count} alternatives. The other errors are for the closest.",
                        quote(value)
                    )
                });
                self.apply(closest, value, seen)?;
            }
        }
        Ok(false)
    }

    /// The alternative whose tag the value carries, else the one that shares the most property names with it.
    fn closest(&mut self, candidates: &[NodeId], value: &Value) -> Result<NodeId, Limit> {
        let (graph, mut best) = (self.graph, (None, 0));
        for id in candidates {
            let (mut tags, mut shared) = (0_isize, 0);
            for applicator in &graph.behind_refs(*id).applicators {
                let Applicator::Properties(rules) = applicator else { continue };
                self.work.spend(rules.named.len() * MAX_HOPS)?;
                for (member, schema) in rules.named.iter().filter_map(|(name, id)| Some((value.get(name)?, *id))) {
                    shared += 1;
                    if options_of(graph.behind_refs(schema)).is_some() {
                        tags += if self.probe(schema, member, &mut Evaluated::default())? { 1 } else { -1 };
                    }
                }
            }
            if Some((tags, shared)) > best.0 {
                best = (Some((tags, shared)), *id);
            }
        }
        Ok(best.1)
    }
}

fn types_of(node: &Node<'_>) -> Option<Types> {
    match node.assertions.first() {
        Some(Assertion::Type(types)) => Some(*types),
        _ => None,
    }
}

fn options_of<'g>(node: &'g Node<'_>) -> Option<&'g [Value]> {
    node.assertions.iter().take(MAX_HOPS).find_map(|assertion| match assertion {
        Assertion::Among { options, .. } => Some(&**options),
        _ => None,
    })
}
