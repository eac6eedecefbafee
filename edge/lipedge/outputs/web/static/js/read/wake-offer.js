// Offers to teach the wake phrase to a person who has no take of it. The gate stays shut meanwhile.

import { device, isTaught, link } from "../device.js";
import { byId, quoted } from "../dom.js";
import { openRecorder } from "../teach/recorder.js";
import { chooseBook } from "../views.js";

link.on("books", () => {
  const wakeOf = ({ phrases, wake }) => phrases.find(({ id }) => id === wake);
  const book = device.books.find((each) => wakeOf(each) && !isTaught(wakeOf(each)));
  byId("wake-offer").hidden = !book;
  if (!book) return;
  byId("wake-offer-text").textContent =
    `${book.profile} has not taught the wake phrase, ${quoted(wakeOf(book).text)}. ` +
    "Until then, only the talk button works.";
  byId("wake-offer-start").onclick = () => {
    chooseBook(book.profile);
    openRecorder([{ id: book.wake }]);
  };
});
