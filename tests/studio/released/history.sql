BEGIN TRANSACTION;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
INSERT INTO "settings" VALUES('id','"77817cac97779fce"');
INSERT INTO "settings" VALUES('cursor','6');
INSERT INTO "settings" VALUES('revision','"7739affe8550418f9b4f7940e077e765"');
INSERT INTO "settings" VALUES('edits','["e85387bbbf614b008aa23a961271c9a8", "616904123bcb4ce8b3cf05c0dd846f86", "7bcafda6ef2f48d78885666d73b908cb", "5e423808f07f40be8356ccdc06496244", "5aea66ffc4864fef91f4468262c03248", "7739affe8550418f9b4f7940e077e765"]');
INSERT INTO "settings" VALUES('sealed','["af8fed685454214c", {"n_rows": 100, "error": 0.0, "error_upper": 0.03621669264518346, "coverage": 1.0, "coverage_lower": 1.0, "bits": 0.0, "p_luck": 6.992395703634943e-27, "is_real": true, "delta": 0.05, "boxes": [{"label": "bad", "rows": 32.0, "class_rows": [32.0, 0.0], "precision": 1.0, "precision_lower": 0.8533383240256853, "lift": 3.125, "bits_cost": 0.0, "bits_earned": 86.88627173188024}], "default": {"label": "fine", "rows": 68.0, "class_rows": [0.0, 68.0], "precision": 1.0, "precision_lower": 0.9280822589192326, "lift": 1.4705882352941175, "bits_cost": 0.0, "bits_earned": null}, "classes": [{"label": "bad", "rows": 32.0, "share": 0.32, "recall": 1.0, "recall_lower": 0.8350530434003076}, {"label": "fine", "rows": 68.0, "share": 0.68, "recall": 1.0, "recall_lower": 0.918670052491052}], "basis": "sealed", "group": null, "weighted": false, "doubts": [], "discounted": false, "periods": []}]');
INSERT INTO "settings" VALUES('seal','"Seal(fraction=0.2, fingerprint=''f2afabfd79c851464b6791ce9a129bc4'', opened=True, together=())"');
CREATE TABLE steps (number INTEGER PRIMARY KEY, action TEXT, rules TEXT, extras TEXT);
INSERT INTO "steps" VALUES(1,'change from outside','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [],
  "default": "fine"
}
','{"layers": [], "left_out": []}');
INSERT INTO "steps" VALUES(2,'add','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [
    {
      "label": "bad",
      "conditions": [
        {"column": "a", "op": ">", "value": 70.0}
      ]
    }
  ],
  "default": "fine"
}
','{"layers": [["1", false, false]], "left_out": []}');
INSERT INTO "steps" VALUES(3,'lock','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [
    {
      "label": "bad",
      "conditions": [
        {"column": "a", "op": ">", "value": 70.0}
      ]
    }
  ],
  "default": "fine"
}
','{"layers": [["1", false, true]], "left_out": []}');
INSERT INTO "steps" VALUES(4,'add','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [
    {
      "label": "bad",
      "conditions": [
        {"column": "a", "op": ">", "value": 70.0}
      ]
    },
    {
      "label": "fine",
      "conditions": [
        {"column": "b", "op": ">", "value": 40.0}
      ]
    }
  ],
  "default": "fine"
}
','{"layers": [["1", false, true], ["2", false, false]], "left_out": []}');
INSERT INTO "steps" VALUES(5,'hide','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [
    {
      "label": "bad",
      "conditions": [
        {"column": "a", "op": ">", "value": 70.0}
      ]
    },
    {
      "label": "fine",
      "conditions": [
        {"column": "b", "op": ">", "value": 40.0}
      ]
    }
  ],
  "default": "fine"
}
','{"layers": [["1", false, true], ["2", true, false]], "left_out": []}');
INSERT INTO "steps" VALUES(6,'leave out','{
  "format": "luckybox rules",
  "version": 1,
  "boxes": [
    {
      "label": "bad",
      "conditions": [
        {"column": "a", "op": ">", "value": 70.0}
      ]
    },
    {
      "label": "fine",
      "conditions": [
        {"column": "b", "op": ">", "value": 40.0}
      ]
    }
  ],
  "default": "fine"
}
','{"layers": [["1", false, true], ["2", true, false]], "left_out": ["b"]}');
COMMIT;
PRAGMA user_version = 1;
