//! What a person does with a page, in either browser.

use serde_json::{Value, json};
use substrate_test_support::eventually;

pub trait Browser {
    /// Null when the page was replaced meanwhile.
    fn evaluate(&mut self, expression: &str) -> Value;

    fn visit(&mut self, url: &str);

    #[track_caller]
    fn until(&mut self, condition: &str) {
        let ready = format!("document.readyState == 'complete' && Boolean({condition})");
        eventually(condition, || (self.evaluate(&ready) == true).then_some(()));
    }

    #[track_caller]
    fn wait_for(&mut self, wanted: &str) -> String {
        self.until(&format!("document.body.innerText.includes({})", json!(wanted)));
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().into()
    }

    fn reload(&mut self) {
        self.evaluate("document.body.id = 'old', location.reload()");
        self.until("document.body.id != 'old'");
    }

    #[track_caller]
    fn type_in(&mut self, field: &str, text: &str) {
        let focus = format!("document.querySelector('textarea[name={field}]').focus()");
        let typing = format!("{focus}, document.execCommand('insertText', false, {})", json!(text));
        assert_eq!(self.evaluate(&typing), true, "`{field}` can't be typed in");
    }

    fn text_in(&mut self, field: &str) -> Value {
        self.evaluate(&format!("document.querySelector('textarea[name={field}]').value"))
    }

    /// Waits until it can be seen.
    #[track_caller]
    fn click(&mut self, label: &str) {
        let all = "[...document.querySelectorAll('a, button, label, summary')]";
        let it = format!(
            "{all}.find(it => it.checkVisibility() && it.innerText.trim() == {})",
            json!(label)
        );
        self.until(&format!("{it} && !document.querySelector('.sending')"));
        self.evaluate(&format!("{it}.click()"));
    }

    /// The numbers of the entries on the page, in its order.
    fn entries(&mut self) -> Vec<u64> {
        let numbers = "[...document.querySelectorAll('[data-seq]')].map(it => +it.dataset.seq)";
        serde_json::from_value(self.evaluate(numbers)).unwrap()
    }
}
