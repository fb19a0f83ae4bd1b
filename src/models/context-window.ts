import { isOllama } from "../config/providers.js";
import type { ModelSettings } from "../config/settings.js";
import type { TokenCounts } from "../review/usage.js";
import { runsInOllama } from "./catalogue.js";
import { ModelError } from "./errors.js";
import { loadedContext } from "./listing.js";

/** Ollama's default on a small card. */
const SMALLEST_CONTEXT = 4096;

/** What is known of a prompt's size before it is sent. */
export interface PromptSize {
  /** From its text alone. */
  estimate: number;
  /** The server's counts for the last request and its reply, plus an estimate of the turns since. */
  projected?: number;
  /** The server's count cannot rightly be below this. */
  least: number;
}

/**
 * How much one model can read at once, as far as one review has learned. Most servers refuse a prompt that is too
 * long. Ollama drops its oldest messages, the diff first, and answers as if nothing had happened.
 */
export class ContextWindow {
  readonly #settings: ModelSettings;
  #listed: number;
  #loaded?: number;
  /** The smallest usual size that would hold every prompt that the server has counted. */
  #proven = SMALLEST_CONTEXT;

  private constructor(settings: ModelSettings, listed: number) {
    this.#settings = settings;
    this.#listed = listed;
  }

  static async open(settings: ModelSettings, listed: number): Promise<ContextWindow> {
    const window = new ContextWindow(settings, listed);
    await window.#refresh();
    return window;
  }

  /** The size to plan for. */
  get tokens(): number {
    return this.#known ?? this.#listed;
  }

  get #known(): number | undefined {
    if (!runsInOllama(this.#settings)) return this.#listed;
    const { context } = this.#settings;
    return context && this.#loaded ? Math.min(context, this.#loaded) : (context ?? this.#loaded);
  }

  /** The server has named its limit. Later conversations keep their tools' results within it. */
  limitTo(tokens: number): void {
    this.#listed = Math.min(this.#listed, tokens);
  }

  /** Throws if the server would cut this prompt without saying so. */
  checkFits({ estimate, projected = estimate }: PromptSize): void {
    const size = this.#known;
    if (runsInOllama(this.#settings) && size && projected >= size) {
      throw new ModelError("overflow", `A prompt of about ${projected} tokens does not fit a context of ${size}`);
    }
  }

  /** Throws if the model may have written this reply without the whole prompt in view. */
  async checkWhole({ estimate, projected, least }: PromptSize, counted: TokenCounts | undefined): Promise<void> {
    if (!isOllama(this.#settings.provider)) return;
    const count = counted?.promptTokens ?? 0;
    const nextSize = 2 ** Math.ceil(Math.log2(count));
    // A cut prompt can show as a count that is far too low, stops at a context size, or fails to grow.
    const atContextSize = nextSize - count <= 2 && count < estimate;
    const looksCut = count > 0 && (count < least || (count > 1024 && (count < estimate * 0.55 || atContextSize)));
    // Ollama lists a model only once a request has loaded it, and may have loaded it again at another size.
    await this.#refresh();
    if (looksCut) throw new ModelError("truncated", `The server counted ${count} tokens of about ${estimate}`);

    this.#proven = Math.max(this.#proven, nextSize);
    const size = this.#known ?? this.#proven;
    const prompt = Math.max(count, projected ?? (count > 1024 ? count : estimate));
    const needed = prompt + (counted?.completionTokens ?? 0);
    if (needed > size) {
      throw new ModelError("truncated", `About ${needed} tokens were needed, and the context may hold only ${size}`);
    }
  }

  async #refresh(): Promise<void> {
    const { provider, name } = this.#settings;
    if (runsInOllama(this.#settings)) this.#loaded = (await loadedContext(provider, name)) ?? this.#loaded;
  }
}
