# A cluster descriptor of one p100, for the SDK's mock device. Its 7 DRAM banks are the costly case: no power of two.
arch: { 0: blackhole }
chips: {}
chips_with_mmio: [{ 0: 0 }]
ethernet_connections: []
harvesting:
  0:
    noc_translation: true
    harvest_mask: 3
    dram_harvesting_mask: 1
    eth_harvesting_mask: 0x3fff
    pcie_harvesting_mask: 2
boards:
  - [{ board_id: 0x43000000001 }, { board_type: p100 }, { chips: [0] }]
