//! Attachments as they are sent, and the search for keys in them.

use rand::RngExt;
use rand::rngs::StdRng;
use substrate_kernel::Secrets;
use substrate_test_support::samples::{DIFF, key};
use substrate_turns::Upload;

use super::{fuzz, mutate};

#[test]
fn any_text_is_taken_the_same_twice_and_keeps_no_key_once_blanked() {
    let block = ["BEGIN", "END"].map(|word| format!("\n-----{word} RSA PRIVATE KEY-----\n"));
    let source = format!("{DIFF}+größe = \"{}\"{}", key(), block.join(&key()[13..]));
    let make = |random: &mut StdRng| (mutate::text(random, &source), random.random_range(1..40));
    fuzz("attachments and keys", (500, 100.0), make, |(text, size): &(String, usize)| {
        let (secrets, mut held) = (Secrets::default(), String::new());
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunks(*size).map(String::from_iter);
        let streamed: String = pieces.map(|piece| secrets.blank_piece(&mut held, &piece)).collect();
        let whole = secrets.blank_answer(text);
        // Part by part: a stray first line before a blank and stray data after it were no key.
        whole.split("[API key]").for_each(|part| assert_eq!(secrets.find(part), None));
        assert!(
            whole.contains(&key()) || !(streamed + &secrets.blank_excerpt(&held)).contains(&key())
        );

        let Ok(upload) = Upload::new("a", text.clone().into()) else { return false };
        let sent = serde_json::to_string(&upload).unwrap();
        assert_eq!(serde_json::from_str::<Upload>(&sent).unwrap(), upload);
        true
    });
}
