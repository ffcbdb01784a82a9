def test_weights_without_options_lists_networks_as_not_installed(run_json):
    networks = run_json("weights")["networks"]
    assert networks and not any(network["installed"] for network in networks)
