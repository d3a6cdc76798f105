//! Keywords that apply schemas to an object's members or an array's items.

use serde_json::{Map, Value};

use crate::IssueCode;
use crate::evaluate::{Evaluated, Evaluator, Tolerance};
use crate::explain;
use crate::limit::Limit;
use crate::node::{Contains, NodeId, Properties};
use crate::wording::{misspelling_of, quote};

type Members = Map<String, Value>;

const STEPS_TO_COMPARE_NAMES: usize = 1_000;

impl Evaluator<'_, '_> {
    pub fn properties(
        &mut self,
        rules: &Properties<'_>,
        members: &Members,
        seen: &mut Evaluated,
    ) -> Result<bool, Limit> {
        self.all(members.iter().enumerate(), |this, (index, (name, member))| {
            this.work.spend((1 + rules.named.len().max(1).ilog2() as usize) * (1 + name.len() / 64))?;
            let named = rules.get(name);
            let mut is_known = named.is_some();
            let mut passed = named.map_or(Ok(true), |id| this.apply_to_child(id, member))?;
            for (pattern, id) in &rules.patterns {
                if pattern.is_found_in(name, this.work)? {
                    is_known = true;
                    passed &= this.apply_to_child(*id, member)?;
                }
            }
            if let Some(id) = rules.additional.filter(|_| !is_known) {
                passed = this.extra_member(id, (name, member), members, &rules.named)?;
            }
            if is_known || rules.additional.is_some() {
                seen.mark(index);
            }
            Ok(passed)
        })
    }

    pub fn other_members(&mut self, id: NodeId, members: &Members, seen: &mut Evaluated) -> Result<bool, Limit> {
        self.all(members.iter().enumerate(), |this, (index, (name, member))| {
            let passed = seen.has(index) || this.extra_member(id, (name, member), members, &[])?;
            seen.mark(index);
            Ok(passed)
        })
    }

    fn extra_member(
        &mut self,
        id: NodeId,
        (name, member): (&str, &Value),
        members: &Members,
        known: &[(&str, NodeId)],
    ) -> Result<bool, Limit> {
        if !self.graph.nodes[id].is_false() {
            return self.apply_to_child(id, member);
        }
        let known = known.iter().map(|(name, _)| *name);
        // Servers commonly drop a key that they do not know, but a misspelt one would then go unheard.
        if self.tolerance == Tolerance::Lenient {
            self.work.spend(known.len() * STEPS_TO_COMPARE_NAMES)?;
            let absent = known.filter(|known| !members.contains_key(*known));
            return Ok(misspelling_of(name, absent).is_none() && self.tolerates(Tolerance::Lenient));
        }
        let may_guess = self.errors.may_guess();
        Ok(self
            .fail(member, IssueCode::AdditionalProperty, || explain::unknown_property(name, known, members, may_guess)))
    }

    pub fn property_names(&mut self, id: NodeId, members: &Members) -> Result<bool, Limit> {
        let rule = self.graph.nodes[id].source;
        self.all(members, |this, (name, member)| {
            this.work.spend(6 + name.len() / 32)?;
            let message = || format!("The property name {} does not satisfy {}.", quote(name), quote(rule));
            Ok(this.probe(id, &Value::from(name.as_str()), &mut Evaluated::default())?
                || this.fail(member, IssueCode::PropertyName, message))
        })
    }

    pub fn items(
        &mut self,
        prefix: &[NodeId],
        rest: Option<NodeId>,
        items: &[Value],
        seen: &mut Evaluated,
    ) -> Result<bool, Limit> {
        let schemas = prefix.iter().copied().chain(rest.into_iter().cycle());
        self.all(items.iter().zip(schemas).enumerate(), |this, (index, (item, id))| {
            seen.mark(index);
            this.item(id, item)
        })
    }

    pub fn other_items(&mut self, id: NodeId, items: &[Value], seen: &mut Evaluated) -> Result<bool, Limit> {
        self.all(items.iter().enumerate(), |this, (index, item)| {
            let passed = seen.has(index) || this.item(id, item)?;
            seen.mark(index);
            Ok(passed)
        })
    }

    fn item(&mut self, id: NodeId, item: &Value) -> Result<bool, Limit> {
        if self.graph.nodes[id].is_false() {
            return Ok(self.fail(item, IssueCode::AdditionalItem, || "No item is allowed here. Remove it.".into()));
        }
        self.apply_to_child(id, item)
    }

    pub fn contains(
        &mut self,
        rule: &Contains,
        array: &Value,
        items: &[Value],
        seen: &mut Evaluated,
    ) -> Result<bool, Limit> {
        let (mut found, doubts) = (0, self.doubts);
        for (index, item) in items.iter().enumerate() {
            if self.attempt(rule.schema, item, &mut Evaluated::default())? {
                found += 1;
                if rule.evaluates {
                    seen.mark(index);
                }
            }
        }
        let (side, limit) = match rule.max {
            _ if found < rule.min => ("least", rule.min),
            Some(max) if found > max && self.doubts == doubts => ("most", max),
            _ => return Ok(true),
        };
        let wanted = self.graph.nodes[rule.schema].source;
        let message = || format!("At {side} {limit} of the items must match {}, but {found} do.", quote(wanted));
        Ok(self.fail(array, IssueCode::ContainsMismatch, message))
    }
}
