//! The page's templates, style and script, and the content policy that lets nothing else run.

use std::sync::LazyLock;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::{Environment, Value};
use sha2::{Digest, Sha256};
use substrate_turns::export::html;

use crate::serve::response::{self, HTML};

/// It is part of the page, so that no proxy can deliver one without the other.
const SCRIPT: &str = concat!(
    include_str!("script/dom.js"),
    include_str!("script/drafts.js"),
    include_str!("script/times.js"),
    include_str!("script/live.js"),
    include_str!("script/links.js"),
    include_str!("script/sending.js"),
    include_str!("script/main.js"),
);

const TEMPLATES: [(&str, &str); 10] = [
    ("layout.html", include_str!("templates/layout.html")),
    ("room.html", include_str!("templates/room.html")),
    ("earlier.html", include_str!("templates/earlier.html")),
    ("entries.html", include_str!("templates/entries.html")),
    ("entry.html", include_str!("templates/entry.html")),
    ("step_list.html", include_str!("templates/step_list.html")),
    ("steps.html", include_str!("templates/steps.html")),
    ("present.html", include_str!("templates/present.html")),
    ("diff.html", include_str!("templates/diff.html")),
    ("unavailable.html", include_str!("templates/unavailable.html")),
];

struct Assets {
    templates: Environment<'static>,
    policy: HeaderValue,
}

static ASSETS: LazyLock<Assets> = LazyLock::new(|| {
    // A browser hashes them with LF, whatever the checkout had.
    let [style, script] = [&[html::STYLE, include_str!("page.css")].concat(), SCRIPT]
        .map(|text| text.replace("\r\n", "\n"));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; \
         img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        hash(&script),
        hash(&style)
    );
    let mut templates = Environment::new();
    templates.add_global("style", style);
    templates.add_global("script", script);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).expect("the templates compile");
    }
    Assets { templates, policy: policy.try_into().expect("the policy is ASCII") }
});

pub fn render(template: &str, values: Value) -> String {
    let rendered = ASSETS.templates.get_template(template).and_then(|it| it.render(values));
    rendered.expect("the template fits its values")
}

pub fn page(template: &str, values: Value) -> Response {
    let mut response = response::of_type(HTML, render(template, values));
    response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, ASSETS.policy.clone());
    response
}
