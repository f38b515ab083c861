//! An event that another process reports. The kinds that mean something to the bus are checked
//! here, as a misspelt field in one would otherwise be dropped without a word.

use serde_json::{Map, Value};
use substrate_text::did_you_mean;

use crate::message::message_in;
use crate::{Data, DataError, Failure, Job, Spent, kind};

const USAGE_FIELDS: &str = "model input cached output reasoning cache_write cache_write_1h estimated \
    cost_usd partial_cost_usd notional";

pub(super) async fn report(
    job: &Job,
    kind: &str,
    data: Result<Data, DataError>,
) -> Result<(), Failure> {
    match (kind, &data) {
        (kind::MESSAGE, Ok(data)) => job.post(message_in(data, job.actor())?).await,
        (kind::USAGE, Ok(usage)) if let Err(cause) = check_usage(usage) => {
            job.refuse(kind, cause).await
        }
        _ => job.emit_data(kind, data).await,
    }
}

fn check_usage(data: &Data) -> Result<(), String> {
    let fields: Map<String, Value> = data.parse().ok_or("it is not an object")?;
    let known = || USAGE_FIELDS.split(' ');
    fields.into_iter().try_for_each(|(name, value)| {
        if !known().any(|it| it == name) {
            let nearest = did_you_mean(name.trim_end_matches("_tokens"), known());
            let all = known().collect::<Vec<_>>().join(", ");
            return Err(format!(
                "it has the unknown field `{name}`. {nearest}Its fields are {all}"
            ));
        }
        let read = serde_json::from_value::<Spent>(Value::from_iter([(&name, value)]));
        read.map(drop).map_err(|error| format!("its field `{name}` can't be used: {error}"))
    })
}
