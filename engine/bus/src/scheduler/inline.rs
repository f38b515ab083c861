//! The instances that the scheduler runs itself, with no task.

use std::sync::Arc;

use minijinja::Value;

use crate::data::MAX_DATA_BYTES;
use crate::template::Variables;
use crate::{Body, Data, Failure, Running, State};

/// All that an instance offers, its end included, when its producer need not be run to find out: it
/// is an `emit`, or its input has the wrong type.
pub(crate) fn inline_events(state: &State, running: &Running, input: Value) -> Option<Vec<Body>> {
    let node = &state.plan.producers[running.producer];
    let failed = |code, message| Body::Failed(Failure::new(code, message).into());
    if let Some(declared) = &node.input {
        let data = Data::from_expression(&input, MAX_DATA_BYTES).map_err(|error| error.to_string());
        if let Err(cause) = data.and_then(|data| declared.check(&data)) {
            return Some(vec![failed("bad_input", format!("its input does not fit: {cause}"))]);
        }
    }
    let emit = node.emit.as_ref()?;
    let variables = Arc::new(Variables { input, ..state.variables() });
    let mut bodies = Vec::with_capacity(2);
    let evaluated = emit.evaluate(&running.instance, &variables, &mut bodies);
    bodies.push(evaluated.map_or_else(|failure| Body::Failed(failure.into()), |()| Body::Finished));
    Some(bodies)
}
