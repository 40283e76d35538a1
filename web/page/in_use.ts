// What a reader has begun in a view, and a redraw would spoil.

export function isInUse(view: HTMLElement): boolean {
  const typed = [...view.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  const chosen = [...view.querySelectorAll("select")].some(
    ({ options, selectedIndex }) =>
      selectedIndex !==
      Math.max(
        [...options].findIndex((one) => one.defaultSelected),
        0,
      ),
  );
  const isAsked = view.querySelector("[data-awaits-answer]") !== null;
  return typed || chosen || isAsked || getSelection()?.type === "Range";
}

const longestPressMs = 3000;

/** A click is lost if its element is replaced between the press and the release. */
export async function released(view: HTMLElement): Promise<void> {
  const deadline = performance.now() + longestPressMs;
  while (view.matches(":active") && performance.now() < deadline) await new Promise((wake) => setTimeout(wake, 50));
}
