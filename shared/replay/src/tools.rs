//! What is known of the tools that a log calls, and how the guard is to treat them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use preflight_catalog::Catalog;
use preflight_engine::wording::{list, near_miss, quote};
use preflight_guard::{Amount, Policy, Settings, Tool, ToolDefinition, built_in_settings};
use serde_json::Value;

use crate::event::Call;
use crate::formats::definitions;
use crate::mark::{Mark, mark};
use crate::names::{is_name_for, server_and_tool};
use crate::report::{Prices, Summary};
use crate::verdict::Known;

/// Conversations may each define their tools in another way.
const MAX_COMPILED: usize = 1_024;

/// The question that a replay answers.
pub enum Mode {
    /// What would reuse of all the read-only tools have done?
    ReadOnly,
    /// What would `preflight wrap` have done under this policy, in front of each server?
    Policy(Policy),
    /// Which tools could `preflight wrap` safely have reused?
    Suggest,
}

/// What is known about the tools.
pub struct Tools {
    mode: Mode,
    catalog: Catalog,
    listed: BTreeMap<String, ToolDefinition>,
    read_only: Vec<String>,
    /// The guard's log has no price for a call that it refused.
    logged_prices: HashMap<String, Amount>,
    compiled: HashMap<Mark, Rc<Known>>,
    useless_settings: BTreeSet<String>,
}

impl Tools {
    /// Knows only that the named tools change nothing. The catalog has the prices of vendors' tools.
    pub fn new(mode: Mode, catalog: Catalog, read_only: &[String]) -> Self {
        Self {
            mode,
            catalog,
            listed: BTreeMap::new(),
            read_only: read_only.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect(),
            logged_prices: HashMap::default(),
            compiled: HashMap::default(),
            useless_settings: BTreeSet::new(),
        }
    }

    /// Whether no list has defined a tool.
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// Takes a `tools/list` response, its result, the list in that, or one definition.
    pub fn learn_from_list(&mut self, document: &Value) {
        self.listed.extend(definitions::of_list(document).map(|(name, it)| (name.to_owned(), definitions::read(it))));
    }

    pub(crate) fn mode(&self) -> &Mode {
        &self.mode
    }

    pub(crate) fn policy(&self) -> Policy {
        if let Mode::Policy(policy) = &self.mode { policy.clone() } else { Policy::default() }
    }

    /// A tool that nothing describes takes any arguments, and may write.
    pub(crate) fn of(&mut self, call: &Call<'_>) -> Rc<Known> {
        let logged = call.logged.as_ref().map(|logged| {
            let price = self.logged_prices.entry(call.tool.to_string()).or_default();
            if logged.price > Amount::ZERO {
                *price = logged.price;
            }
            (logged.read_only, *price)
        });
        let key = mark((&call.tool, call.definition, logged.map(|(read_only, price)| (read_only, price.nanos()))));
        if let Some(known) = self.compiled.get(&key) {
            return known.clone();
        }
        if self.compiled.len() >= MAX_COMPILED {
            self.compiled.clear();
        }
        let known = Rc::new(self.compile(call, logged));
        if matches!(self.mode, Mode::Policy(_)) {
            self.useless_settings.extend(known.tool.warning());
        }
        self.compiled.insert(key, known.clone());
        known
    }

    pub(crate) fn warnings(self, summary: &Summary, prices: &Prices) -> Vec<String> {
        let called = || summary.tools.keys().map(String::as_str);
        let own_names = || called().map(|name| server_and_tool(name).1);
        let is_unmatched = |name: &&String| !called().any(|tool| is_name_for(name, tool));
        let priced = prices.given.iter().filter_map(|(name, _)| name.as_ref());
        let given = self.read_only.iter().map(|name| ("--read-only", name)).chain(priced.map(|name| ("--price", name)));
        let warning = |(option, name): (&str, &String)| {
            let guess = near_miss(name, own_names()).map(|tool| format!(" Did you mean {}?", quote(tool)));
            format!("{option}: {} matches no tool in the logs.{}", quote(name), guess.unwrap_or_default())
        };
        let mut warnings = Vec::from_iter(given.filter(|(_, name)| is_unmatched(name)).map(warning));
        if self.listed.keys().any(|name| is_unmatched(&name)) {
            warnings.push(format!(
                "--tools: no call in the logs matches {}.",
                list(self.listed.keys().filter(is_unmatched))
            ));
        }
        let in_policy = self.policy().unmatched(own_names()).into_iter().chain(self.useless_settings);
        warnings.extend(in_policy.map(|warning| format!("--policy: {warning}")));
        warnings
    }

    fn compile(&self, call: &Call<'_>, logged: Option<(bool, Amount)>) -> Known {
        let (server, own_name) = server_and_tool(&call.tool);
        let listed = self.listed.get(&*call.tool).or_else(|| {
            self.listed.iter().find_map(|(name, definition)| is_name_for(name, &call.tool).then_some(definition))
        });
        let mut definition = listed.cloned().or_else(|| call.definition.map(definitions::read)).unwrap_or_default();
        let mut settings = Settings::default().provider("server");
        if !matches!(self.mode, Mode::ReadOnly) {
            settings = built_in_settings(own_name, server, &self.catalog, |_| None).over(settings);
        }
        let is_reused_by_default = Tool::new(own_name, &ToolDefinition::default(), settings.clone()).is_reused();
        if let Some((read_only, price)) = logged {
            // A digest fits no schema.
            definition.input_schema = None;
            settings = if price > Amount::ZERO { settings.price_usd(price) } else { settings };
            settings = if read_only { settings.read_only(true) } else { settings };
        }
        if self.read_only.iter().any(|name| is_name_for(name, &call.tool)) {
            settings = settings.read_only(true);
        }
        let (name, server, settings) = match &self.mode {
            Mode::ReadOnly => (&*call.tool, None, settings.reuse(Duration::MAX)),
            Mode::Policy(policy) => (own_name, server, policy.settings_for(own_name, settings)),
            Mode::Suggest => (own_name, server, settings.reuse(Duration::MAX)),
        };
        let tool = Tool::new(name, &definition, settings);
        Known { name: call.tool.to_string(), tool, server: mark(server), is_reused_by_default }
    }
}
