-- Rows that version 1 of the group oauth holds: a client with a secret, a connection that it has refreshed, and one with a code.
-- note client: E4OUTJ4TBHZ2JOSIJYUBZUHMUP
-- note client secret: 2HD423O2BNR4ZSJNXU6BWPARPU
-- note refresh token: tqr_d94dc25fb10f5e9965ff2c75c3a367ef.PTG3T7JB3MITRZQ3A3IIPF35IX.d60747541c2d3f78afd795110caa1d39cc973e48d8449bb5e6f1afbbc74372e2
-- note code: 69a993ac54fd2ad35e47b4cc00ae0ab0.74E2OLKDLJGZ3XDCSQVUAMAAFL
-- note verifier: a-verifier-of-at-least-forty-three-characters
-- note written at: 1798687265216
INSERT INTO tranquil_clients VALUES ('E4OUTJ4TBHZ2JOSIJYUBZUHMUP', '<b>Helper', 'http://127.0.0.1:9/back https://app.example/back', 'dca1b14b4228e9ae4cfed904b60595089de6791b5ec12d0c046f2a9c56e72073', 1, 1814239265210);
INSERT INTO tranquil_connections VALUES ('d94dc25fb10f5e9965ff2c75c3a367ef', 'active', 'ann', '', 'app', '{"plan":"paid","sub":"ann"}', 'E4OUTJ4TBHZ2JOSIJYUBZUHMUP', '<b>Helper', 'http://127.0.0.1:9/back', '/mcp', 1, 'mg3QoZgnRJxQy_jYdfW7D8wJkoziCuM8Yhos7PwVvsI', 'c0a78e1f9c1dcbfd7c13b390ec6d120628eb95617f6402dc1f37ed4e17242a15', '0b222ef3d2a23923fa5e48fa99e5276b55f1173c24bc9ae744bb6169c4707085', '3b6e5c417185b57c6fec3750b7ed2942b2c6bf2eee62f14b425076ec202834cc', '04b90980fe764a0782b8fd3df198d07ffd5370ee33ec0e5c7bc63ad86c85e30c', '30d12ea57d0127a2fea843081d66ca16d439d5e1d4e3b15b354618cd438ad12a', 'e88d4bf6a660fcc5f3433cad036c1125711882064ca681dda5cc7abde1e17dbd', 'V3DKRWREA7ETHF7ZPRSHTEETA4', '', NULL, 1798773665191, 1798687265191, 1798687265210, 1806463265210);
INSERT INTO tranquil_connections VALUES ('69a993ac54fd2ad35e47b4cc00ae0ab0', 'allowed', 'ann', '', 'app', '{"plan":"paid","sub":"ann"}', 'E4OUTJ4TBHZ2JOSIJYUBZUHMUP', '<b>Helper', 'http://127.0.0.1:9/back', '/mcp', 0, 'mg3QoZgnRJxQy_jYdfW7D8wJkoziCuM8Yhos7PwVvsI', '3208fde5c56f752442e2e53702aaefd72a0cc9104a6bd2caed4226db3a0f6030', '', '', '', '', '', '', '', NULL, NULL, 1798687265211, 1798687265211, 1798687865211);
INSERT INTO tranquil_format VALUES ('oauth', 1);
