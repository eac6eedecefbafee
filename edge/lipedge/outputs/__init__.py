"""Where events go, and where commands come from: the page, MQTT, the terminal and speech."""
