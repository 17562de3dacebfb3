// Asking a dataset with a real token, beside the answer that a key gets.

import { post } from "../../api/client.js";
import { askAndWait } from "../job/starting.js";
import { fill, h } from "../../ui/dom.js";
import { field, input } from "../../ui/fields.js";
import { form } from "../../ui/forms.js";
import { card, padded } from "../../ui/layout.js";
import { forPeople } from "../../ui/plain.js";
import { notice } from "../../ui/states.js";
import { bareAnswer } from "../job/answer.js";

const TOKEN_SECONDS = 600;

/** @param {object} dataset @param {string[]} attributes Those that its row rules name. */
export function trial(dataset, attributes) {
  const subject = input("test user", { required: true, maxlength: 200, name: "subject" });
  const values = attributes.map(() => input(""));
  const question = input("", {
    required: true,
    maxlength: 4000,
    name: "question",
    placeholder: "Such as “revenue by region”",
  });
  const answers = h("div.halves.optional", { "aria-live": "polite" });
  const submit = async () => {
    fill(answers);
    const given = values.map(({ value }, at) => [
      attributes[at],
      value
        .split(";")
        .map((each) => each.trim())
        .filter(Boolean),
    ]);
    const about = { dataset_id: dataset.id, subject: subject.value, attributes: Object.fromEntries(given) };
    const { token } = await post("v1/tokens", { ...about, expires_in: TOKEN_SECONDS });
    const body = { dataset_id: dataset.id, question: question.value, options: { learn: false } };
    const side = async (title, headers) => {
      const shown = await askAndWait("v1/jobs", body, headers).then(bareAnswer, (error) =>
        notice("bad", forPeople(error.message)),
      );
      return h("section.stack.tight", { "aria-label": title }, h("h3", title), shown);
    };
    fill(
      answers,
      await Promise.all([
        side(`What ${subject.value} gets`, { Authorization: `Bearer ${token}` }),
        side("What you get"),
      ]),
    );
  };
  const fields = values.map((control, at) => field(`Their ${attributes[at]}`, control, "Put ; between values."));
  return card(
    { title: "Try it as a user", about: "This makes a real token, and asks with it." },
    padded(
      form(
        { action: "Ask as this user", submit },
        h("div.options", field("User", subject), fields),
        field("Question", question),
      ),
      answers,
    ),
  );
}
