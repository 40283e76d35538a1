// Hears from the server when there is something new to ask for.
import { openStream, Refusal, unreachable } from "./api";

export interface Hearer {
  /** The fabric has changed, or may have while the stream was down. */
  changed(): void;
  /** Only counters and the time have moved on. */
  ticked(): void;
  /** There is nothing new, and the server is still there. */
  idled(): void;
  lost(why: Refusal): void;
}

const silenceMs = 40_000; // over two of the server's heartbeats
const shortestRetryMs = 500;
const longestRetryMs = 15_000;

export class Stream {
  /** Why nothing is being heard. */
  loss: Refusal | undefined;
  private connection: AbortController | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private retryMs = shortestRetryMs;
  private revision: string | undefined;

  constructor(private readonly hearer: Hearer) {}

  /** At once, unless it is open. */
  open(): void {
    if (!this.connection) void this.listen((this.connection = new AbortController()));
  }

  close(): void {
    clearTimeout(this.timer);
    this.connection?.abort();
    this.connection = undefined;
    this.revision &&= "missed"; // a new server may count up to the same number
  }

  private after(ms: number, work: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(work, ms);
  }

  private async listen(connection: AbortController): Promise<void> {
    let loss = unreachable();
    try {
      this.after(silenceMs, () => connection.abort());
      const reader = (await openStream(connection.signal)).pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let read = await reader.read(); !read.done; read = await reader.read()) {
        this.after(silenceMs, () => connection.abort());
        const messages = (rest + read.value).split("\n\n");
        rest = messages.pop() ?? "";
        for (const message of messages) this.take(message);
      }
    } catch (error) {
      if (error instanceof Refusal) loss = error;
    }
    if (connection !== this.connection) return; // closed on purpose
    this.close();
    // Spread out, so that a server that is back does not meet every page at once.
    this.after(this.retryMs * (0.5 + Math.random() / 2), () => this.open());
    this.retryMs = Math.min(2 * this.retryMs, longestRetryMs);
    this.loss = loss;
    this.hearer.lost(loss);
  }

  private take(message: string): void {
    const revision = /^data: (.*)$/m.exec(message)?.[1];
    const isChange = this.loss !== undefined || (revision ?? this.revision) !== (this.revision ?? revision);
    this.revision = revision ?? this.revision;
    this.retryMs = shortestRetryMs;
    this.loss = undefined;
    if (isChange) this.hearer.changed();
    else if (revision) this.hearer.ticked();
    else this.hearer.idled();
  }
}
