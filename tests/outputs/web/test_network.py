import ifaddr
import pytest

from lipedge.outputs.web.address import lan_addresses

WSL = ("{0A}", "Hyper-V Virtual Ethernet Adapter", "172.20.0.1")
VIRTUALBOX = ("{0B}", "VirtualBox Host-Only Ethernet Adapter", "192.168.56.1")
UNPLUGGED = ("{0C}", "Realtek PCIe GbE Family Controller", "169.254.3.4")
WIFI = ("{0D}", "Intel(R) Wi-Fi 6 AX201 160MHz", "192.168.1.23")
EXTERNAL_SWITCH = ("{0E}", "Hyper-V Virtual Ethernet Adapter #2", "192.168.1.24")
HOTSPOT = ("{0F}", "Microsoft Wi-Fi Direct Virtual Adapter #2", "192.168.137.1")
VPN = ("{10}", "TAP-Windows Adapter V9", "10.8.0.6")


@pytest.mark.parametrize(
    "adapters",
    [
        [WSL, VIRTUALBOX, UNPLUGGED, VPN, WIFI],
        [WSL, UNPLUGGED, EXTERNAL_SWITCH],
        [WSL, HOTSPOT],
        [
            ("lo", "lo", "127.0.0.1"),
            ("docker0", "docker0", "172.17.0.1"),
            ("wlan0",) * 2 + WIFI[2:],
        ],
    ],
)
def test_address_that_a_phone_shares_comes_first(adapters, monkeypatch):
    listed = [ifaddr.Adapter(name, nice, [ifaddr.IP(ip, 24, nice)]) for name, nice, ip in adapters]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: listed)
    assert lan_addresses()[0] == adapters[-1][2]
