// The page. Each module wires up its own part as it loads.

import "./token.js";
import "./awake.js";
import "./settings-sheet.js";
import "./wake-setting.js";
import "./views.js";
import "./watch.js";
import "./people.js";
import "./seat.js";
import "./read/listening.js";
import "./read/context.js";
import "./read/stage.js";
import "./read/board.js";
import "./read/history.js";
import "./read/puppet.js";
import "./read/top-up.js";
import "./read/wake-offer.js";
import "./teach/phrases.js";
import "./teach/patterns.js";
