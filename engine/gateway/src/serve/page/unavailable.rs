//! The page for a browser whose room can't be shown. It gives back what its reader had typed, and
//! is the same for any address that is no invite.

use axum::response::Response;
use minijinja::context;
use substrate_kernel::Problem;

use super::assets;
use super::buttons::TEXTS;
use crate::serve::request;

/// `form` is the body that was posted, if any.
pub fn unavailable(problem: &Problem, form: &[u8]) -> Response {
    let fields = request::fields(form).unwrap_or_default();
    let texts = TEXTS.iter().filter_map(|field| fields.get(*field)?.as_str());
    let values = context! {
        title => "Not available",
        message => problem.message.as_str(),
        hint => problem.hint.to_string(),
        texts => texts.filter(|text| !text.trim().is_empty()).map(String::from).collect::<Vec<_>>(),
    };
    assets::page("unavailable.html", values)
}
