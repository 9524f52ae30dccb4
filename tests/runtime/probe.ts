// The script of a page that holds nothing but the runtime. Like the real one, it starts Python at once.

import { startPython } from "../../web/src/runtime/python";

const violations: string[] = [];
addEventListener("securitypolicyviolation", (event) => violations.push(event.blockedURI));

Object.assign(globalThis, { startPython, violations, python: startPython() });
