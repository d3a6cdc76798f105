//! The operator's work on budgets.

use preflight_catalog::CallDigest;
use preflight_engine::envelope::Id;
use preflight_engine::{ErrorCode, Problem};
use preflight_outside::random_hex;
use preflight_store::{AttributeValue, StoreError, Write};
use ring::hmac;
use serde_json::{Value, json};

use crate::Wallet;
use crate::budget::{self, Budget, Meter, Unit, nanos};
use crate::clearing::{REMEMBERED_SECONDS, key_conflict};
use crate::declined::Declined;
use crate::params::Params;
use crate::token::AgentToken;
use crate::wallet::ROUNDS;

impl Wallet {
    pub(crate) async fn create(
        &self,
        params: Params<'_>,
        digest: &CallDigest,
        key: Option<&Id>,
    ) -> Result<Value, Declined> {
        // The token is not stored, so a repeat of the call has to derive it again, from a salt that is.
        let secret = hmac::Key::new(hmac::HMAC_SHA256, self.operator_key.reveal().await?.as_bytes());
        let derive = |text: &str| hex::encode(hmac::sign(&secret, text.as_bytes()));
        let salt = random_hex(32)?;
        let id_digits = derive(&format!("id {}", key.map_or(salt.as_str(), Id::as_str)));
        let token_for = |salt: &str| AgentToken::from_digits(&id_digits, &derive(&format!("secret {salt}")));
        let (token, _) = token_for(&salt);
        let limits = Unit::ALL.map(|unit| params.amount(unit.limit_param()));
        let mut budget = Budget {
            id: token.budget_id,
            budget_name: params.text("name").map(str::to_owned),
            token_hash: token.hash,
            token_salt: salt,
            created_by: digest.as_str().to_owned(),
            created_at: self.now(),
            revoked: false,
            meters: limits.map(|limit| Meter { limit, remaining: limit.unwrap_or_default(), ..Meter::default() }),
        };
        let write = Write::put(&budget::key(&budget.id), &budget, "attribute_not_exists(pk)")?;
        match self.table.write(&[write.with_attributes(budget.meter_attributes())]).await {
            Err(StoreError::ConditionFailed) => budget = self.budget(&budget.id).await?,
            result => result?,
        }
        if budget.created_by != digest.as_str() || self.now() > budget.created_at + REMEMBERED_SECONDS {
            return Err(
                key_conflict("This idempotency_key created a budget with other params, or over a day ago.").into()
            );
        }
        let mut created = budget.to_json();
        created["token"] = token_for(&budget.token_salt).1.into();
        Ok(created)
    }

    pub(crate) async fn list(&self, params: Params<'_>) -> Result<Value, Declined> {
        let page = self.table.page(budget::PARTITION, params.text("cursor"), params.page_size()).await?;
        let budgets = page.items.into_iter().map(|item| Budget::from_item(item).map(|budget| budget.to_json()));
        Ok(json!({"budgets": budgets.collect::<Result<Vec<_>, _>>()?, "next_cursor": page.next}))
    }

    pub(crate) async fn update(&self, params: Params<'_>) -> Result<Value, Declined> {
        for _ in 0..ROUNDS {
            let budget = self.named_budget(params).await?;
            let Some(write) = changes(&budget, params) else { return Ok(budget.to_json()) };
            match self.table.write(&[write]).await {
                Ok(()) => return Ok(self.budget(&budget.id).await?.to_json()),
                Err(StoreError::ConditionFailed) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(StoreError::Contended.into())
    }

    pub(crate) async fn revoke(&self, params: Params<'_>) -> Result<Value, Declined> {
        let budget = self.named_budget(params).await?;
        let write = Write::update(&budget::key(&budget.id), "SET revoked = :yes", "attribute_exists(pk)");
        self.table.write(&[write.bind(":yes", AttributeValue::Bool(true))]).await?;
        Ok(Budget { revoked: true, ..budget }.to_json())
    }

    pub(crate) async fn named_budget(&self, params: Params<'_>) -> Result<Budget, Declined> {
        let missing = || Problem::invalid("/params/budget_id", "The operator has to name a budget.", "Send budget_id.");
        self.budget(params.text("budget_id").ok_or_else(missing)?).await
    }

    async fn budget(&self, id: &str) -> Result<Budget, Declined> {
        let unknown = || {
            Problem::new(ErrorCode::NotFound, "There is no such budget.", "wallet.agent_budget.list shows them all.")
                .at("/params/budget_id")
        };
        Ok(Budget::from_item(self.table.read_one(&budget::key(id)).await?.ok_or_else(unknown)?)?)
    }
}

/// Moves each remainder by the change in its limit, so that debits made meanwhile are kept.
fn changes(budget: &Budget, params: Params<'_>) -> Option<Write> {
    let (mut assignments, mut conditions) = (Vec::new(), vec!["attribute_exists(pk)".to_owned()]);
    let mut values = Vec::new();
    if let Some(name) = params.text("name") {
        assignments.push("budget_name = :name".to_owned());
        values.push((":name".to_owned(), AttributeValue::S(name.to_owned())));
    }
    for unit in Unit::ALL {
        let (p, old) = (unit.prefix(), budget.meter(unit).limit);
        let Some(new) = params.amount(unit.limit_param()).filter(|new| Some(*new) != old) else { continue };
        assignments.push(format!("{p}_limit = :{p}_new, {p}_remaining = {p}_remaining + :{p}_change"));
        conditions.push(if old.is_some() {
            format!("{p}_limit = :{p}_old")
        } else {
            format!("attribute_not_exists({p}_limit)")
        });
        let amounts = [("new", Some(new)), ("change", Some(new - old.unwrap_or_default())), ("old", old)];
        values.extend(amounts.into_iter().filter_map(|(name, amount)| Some((format!(":{p}_{name}"), nanos(amount?)))));
    }
    (!assignments.is_empty()).then(|| {
        let write = Write::update(
            &budget::key(&budget.id),
            format!("SET {}", assignments.join(", ")),
            conditions.join(" AND "),
        );
        values.into_iter().fold(write, |write, (placeholder, value)| write.bind(&placeholder, value))
    })
}
