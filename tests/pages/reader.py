"""Uses a page as a person would, and checks after each step that it is sound."""

import itertools

DESKTOP, PHONE = {"width": 1360, "height": 800}, {"width": 360, "height": 700}
MARKUP = '</script><img src=x onerror=alert(1)><b id="injected">'

# This listener comes before the page's own, which marks the page as busy in the same event.
NOTE_ADDRESS = "window.noted = location.hash; addEventListener('hashchange', () => (window.noted = location.hash))"
FAULTS = r"""async () => {
  const deadline = Date.now() + 30000;
  while (window.noted !== location.hash || document.body.getAttribute("aria-busy") !== "false") {
    if (Date.now() > deadline) return ["it never finished drawing"];
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isOutside = (node) => node.checkVisibility() && node.getBoundingClientRect().right > innerWidth + 1;
  return [
    ...all("img, iframe, #injected, [onerror], [src]").map((node) => `injected: ${node.outerHTML}`),
    ...all("[href]:not(link)").map((link) => link.getAttribute("href")).filter((to) => !/^(#|https?:\/\/)/i.test(to)),
    ...all("header *, .filters *, .view > *, aside").filter(isOutside).map((node) => `too wide: ${node.className}`),
    ...(document.body.innerText.match(/.*(\bundefined\b|\bNaN\b|\bnull\b|\[object |Invalid Date).*/g) ?? []),
  ];
}"""


class Reader:
    def __init__(self, page):
        self.page, self.complaints, self._url, self._loads = page, [], "", itertools.count()
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(error.stack or error.message))
        page.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: self._is_own(request.url) or self.complaints.append(request.url))
        page.add_init_script(NOTE_ADDRESS)

    def _is_own(self, url):
        return url.partition("#")[0] in (self._url, "data:,")

    def open(self, path, address="", screen=DESKTOP, theme="light"):
        """Firefox cannot be told the system's theme, and stays light."""
        self._url = f"{path.as_uri()}?{next(self._loads)}"  # Otherwise the browser would only follow the `#`.
        self.page.set_viewport_size(screen)
        if self.page.context.browser.browser_type.name == "chromium":
            self.page.emulate_media(color_scheme=theme)
        self.page.goto(f"{self._url}#{address}")
        return self.settle()

    def settle(self):
        faults = self.page.evaluate(FAULTS) + self.complaints
        assert not faults, faults
        return self

    def click(self, selector, text=None, **options):
        self.page.locator(selector, has_text=text).first.click(**options)
        return self.settle()

    def tab(self, title):
        return self.click("nav a", title)

    def type(self, name, text):
        self.page.fill(f"input[name={name}]", text)
        return self.settle()

    def choose(self, name, value):
        self.page.select_option(f"select[name={name}]", value)
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()
        return self

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_inner_texts()]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def links(self, selector):
        """Those that lead out of the page."""
        return self.page.locator(f"{selector} a:not([href^='#'])").evaluate_all("all => all.map((a) => a.href)")

    @property
    def address(self):
        return self.page.url.partition("#")[2]

    @property
    def panel(self):
        return self.text("aside:visible")

    def has_focus(self, selector):
        return self.page.evaluate("(selector) => document.activeElement.matches(selector)", selector)

    def tour(self):
        """Opens the first and the last thing in each view. Returns all the text that it saw."""
        seen = [self.text("body")]
        for title in self.texts("nav a"):
            seen.append(self.tab(title).text("body"))
            things = self.page.locator("main a[data-selects]:not(.run)")
            for thing in (things.first, things.last) if things.count() else ():
                thing.click()
                seen.append(self.settle().panel)
                self.press("Escape")
        return " ".join(seen)
