// Loads all the page's tests into one process, so that they share a browser.
import "./profile_test.mjs";
import "./plan_test.mjs";
import "./ops_test.mjs";
import "./lines_test.mjs";
import "./flame_test.mjs";
import "./table_test.mjs";
import "./history_test.mjs";
import "./roofline_test.mjs";
import "./compare_test.mjs";
import "./safety_test.mjs";
import "./scale_test.mjs";
import "./trace_test.mjs";
