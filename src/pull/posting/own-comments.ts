import { type Comment, type Forge, succeeds } from "../../forge/forge.js";
import { findMarked } from "../../forge/markers.js";
import { writeOnce } from "../../forge/retry.js";

/** Our comments on one pull request, each known by its marker. */
export class OwnComments {
  readonly #forge: Forge;
  #comments: Comment[];

  constructor(forge: Forge, comments: Comment[]) {
    this.#forge = forge;
    this.#comments = comments;
  }

  find(label: string): Comment | undefined {
    return findMarked(this.#comments, label);
  }

  /** Of anyone's comment in the conversation. */
  urlOf(id: number | undefined): string | undefined {
    return this.#comments.find((comment) => comment.id === id)?.url;
  }

  /** Makes the comment with this marker say `text`, with as few writes as that takes. */
  async put(label: string, text: string): Promise<void> {
    const body = `${label}\n${text}`;
    const existing = this.find(label);
    if (existing?.body === body) return;
    if (existing) {
      if (await succeeds([404], this.#forge.updateComment(existing.id, body))) {
        existing.body = body;
        return;
      }
      // Someone has deleted it since we looked.
      this.#comments = this.#comments.filter((comment) => comment !== existing);
    }
    const created = await writeOnce(
      () => this.#forge.createComment(body),
      async () => findMarked(await this.#forge.comments(), label),
    );
    this.#comments.push({ ...created, own: true });
  }
}
