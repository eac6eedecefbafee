"""Every view and sheet: by axe-core's rules, on small screens, and with a keyboard alone."""

import pytest
from playwright.sync_api import expect

from tests.browser import accessibility_faults
from tests.rig import PHRASES, UNTAUGHT, Rig
from tests.waiting import until

TOKEN = "the-token-in-the-qr-code"

# The controls and texts that reach past the side of the screen or of their own box.
CUT_OFF = """() => {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  return [...top.querySelectorAll("button, a, input, select, h2, h3, p, label")]
    .filter((each) => each.offsetWidth > 1 && !each.closest(".scrolling, .sample"))
    .filter((each) => {
      const { left, right } = each.getBoundingClientRect();
      const spills = !each.matches("input, select") && each.scrollWidth > each.clientWidth + 1;
      return left < 0 || right > document.documentElement.clientWidth || spills;
    })
    .map((each) => each.outerHTML);
}"""


def check(phone):
    assert accessibility_faults(phone.page) == []
    assert phone.page.evaluate(CUT_OFF) == []
    assert not phone.overflows()


@pytest.mark.parametrize(
    ("purpose", "colours", "width", "height"),
    [("My voice", "light", 320, 568), ("Commands", "dark", 568, 320)],
)
def test_every_view_and_sheet_is_accessible_and_fits(
    open_phone, taught, purpose, colours, width, height
):
    phone = open_phone(color_scheme=colours, viewport={"width": width, "height": height})
    page = phone.page
    taught.add_phrases(["a phrase with rather many words in it", "one", "two"], "A long group")
    taught.add_pattern("ring {name}")
    taught.add_values("name", ["one"])

    def check_sheet(name, sheet, within=None):
        phone.tap(name, within=within)
        expect(page.locator(sheet)).to_be_visible()
        check(phone)

    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        check(phone)
        phone.touch(page.get_by_role("button", name=purpose))
        rig.utter(UNTAUGHT)
        expect(page.locator(".guess").first).to_be_visible()
        check(phone)
        rig.utter(PHRASES[1])
        sheets = {"Wrong? Correct it": "#correct", "Full screen": "#large", "Settings": "#settings"}
        for name, sheet in (sheets | {"Profile: anna": "#people"}).items():
            check_sheet(name, sheet)
            phone.close(sheet)
        check(phone)

        phone.tap("Teach", "link")
        expect(page.locator("#review")).to_be_visible()
        check_sheet("Add phrases", "#add")
        phone.close("#add")
        check_sheet("Record 4 phrases", "#recorder")
        expect(page.locator("#record-start")).to_be_in_viewport(ratio=0.99)
        phone.close("#recorder")
        check_sheet("Edit", "#edit", phone.card(PHRASES[0]))
        phone.tap("Delete the phrase")
        expect(phone.toast).to_be_visible()
        check(phone)
        page.evaluate("scrollTo(0, 100000)")
        last, toast = (page.locator(part).bounding_box() for part in ("#negatives", "#toast"))
        assert last["y"] + last["height"] <= toast["y"]  # It covers nothing.
        if purpose == "Commands":
            phone.tap("Patterns", "link")
            check(phone)
            check_sheet("Edit one", "#value")


def test_the_keyboard_alone_says_a_phrase_and_leaves_a_sheet(open_phone, taught):
    phone = open_phone(is_mobile=False, has_touch=False)
    page, keyboard = phone.page, phone.page.keyboard

    def press(name):
        control = page.get_by_role("button", name=name).first
        expect(control).to_be_visible()
        is_focused = "(control) => control === document.activeElement"
        until(lambda: keyboard.press("Tab") or control.evaluate(is_focused))
        keyboard.press("Enter")
        return control

    with Rig(profile=taught) as rig:
        phone.open(rig.url)
        press("My voice")
        press(PHRASES[2])
        assert page.evaluate("spoken") == [f"Local: {PHRASES[2]}"]
        settings = press("Settings")
        expect(page.locator("#settings")).to_be_visible()
        keyboard.press("Escape")
        expect(settings).to_be_focused()
        press("Pause")
        expect(page.locator("#resume")).to_be_focused()


def test_without_the_token_it_says_what_to_do_and_with_it_the_page_installs(phone, taught):
    page = phone.page
    with Rig(profile=taught, token=TOKEN) as rig:
        assert page.goto(f"http://127.0.0.1:{rig.port}/").status == 401
        expect(page.locator("h1")).to_contain_text("Scan the QR code")
        expect(page.locator(".card").first).to_have_css("border-radius", "18px")
        assert page.request.get(f"{page.url}manifest.json").status == 401
        check(phone)
        phone.enter("Token", TOKEN)
        expect(phone.state).to_have_text("Ready")

        browser = page.context.new_cdp_session(page)
        errors = browser.send("Page.getInstallabilityErrors")["installabilityErrors"]
        assert {error["errorId"] for error in errors} <= {"in-incognito"}  # as every test's is
        assert TOKEN in browser.send("Page.getAppManifest")["data"]
        for path in ("bare", "static/trust.html"):
            page.goto(f"http://127.0.0.1:{rig.port}/{path}")
            check(phone)
